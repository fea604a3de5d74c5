//! Problems whose line is where the memory is kept, which takes a scan of the heap.
#![cfg(target_arch = "x86_64")]

use serde_json::Value;
use test_support::Settings;

use crate::rig::{ENDINGS, Hunt, MIB, assert_near};

const HOLDERS: Settings<'_> = &[("MEMPROF_HOLDERS", "on")];

/// Asserts that a link of the finding's chain has a type with `text` in it, and was made there.
#[track_caller]
fn assert_link<'a>(finding: &'a Value, text: &str, function: &str) -> &'a Value {
    let mut path = finding["holder"]["path"].as_array().unwrap().iter();
    let link = path.find(|link| link["type"].as_str().is_some_and(|it| it.contains(text)));
    let link = link.unwrap_or_else(|| panic!("no {text} in {}", finding["holder"]));
    assert!(
        link["function"].as_str().unwrap().contains(function),
        "{link}"
    );
    link
}

#[test]
fn kept_elsewhere() {
    for program in ["kept_elsewhere", "kept_elsewhere shared"] {
        let hunt = Hunt(program, HOLDERS);
        hunt.finds("growth", |first, report| {
            assert_eq!(first["site"]["function"], "hunt::kept_elsewhere::render");
            assert_near(&first["bytes_at_stake"], 3000 * 8192, 10);
            assert_eq!(first["holder"]["root"], "static hunt::kept_elsewhere::SENT");
            assert_eq!(
                first["holder"]["type"],
                "BTreeMap<u32, hunt::kept_elsewhere::Reply>"
            );
            assert_link(first, "BTreeMap", "remember");
            assert!(report["findings"][1].is_null());
        })
        .is_mended();
    }
}

#[test]
fn rc_cycle() {
    for connections in [1500, 1] {
        let program = format!("rc_cycle {connections}");
        let hunt = Hunt(&program, HOLDERS);
        hunt.finds("unreachable", |first, report| {
            assert_eq!(first["site"]["function"], "hunt::rc_cycle::attach");
            // A stale pointer on the stack can keep the last connection's window.
            if first["bytes_at_stake"].as_u64() > Some(100) || connections > 1 {
                assert_near(&first["bytes_at_stake"], connections * 16_500, 2);
            }
            assert_link(first, "Connection", "accept");
            assert_link(first, "Ids", "attach");
            assert!(report["findings"][1].is_null());
        })
        .is_mended();
    }
}

#[test]
fn a_stale_pointer_on_the_stack_hides_no_cycle() {
    for ending in ENDINGS {
        let report = Hunt("rc_cycle 1", HOLDERS).run("flawed", ending).report();
        assert_eq!(report["findings"][0]["kind"], "unreachable", "{ending}");
    }
}

#[test]
fn fast_producer() {
    let hunt = Hunt("fast_producer", HOLDERS);
    hunt.finds("backlog", |first, _| {
        assert!(
            first["site"]["function"]
                .as_str()
                .unwrap()
                .contains("fast_producer::push")
        );
        assert_near(&first["bytes_at_stake"], 125 * MIB, 2);
    })
    .is_mended();
}

#[test]
fn late_stall() {
    for percent in [60, 70, 90] {
        let program = format!("late_stall {percent}");
        Hunt(&program, HOLDERS).finds("growth", |first, report| {
            assert_near(&first["bytes_at_stake"], (100 - percent) * 200 * 8192, 15);
            assert_eq!(
                first["holder"]["type"],
                assert_link(first, "mpsc", "subscribe")["type"]
            );
            assert!(report["findings"][1].is_null());
        });
    }
    Hunt("late_stall", HOLDERS).is_mended();
}

#[test]
fn timeout_task() {
    let hunt = Hunt("timeout_task", HOLDERS);
    hunt.finds("growth", |first, report| {
        assert_near(&first["bytes_at_stake"], 750 << 16, 10);
        let tasks = assert_link(first, "solve", "solve_in_time");
        assert_eq!(first["holder"]["type"], tasks["type"]);
        assert_near(&tasks["blocks"], 750, 34);
        assert!(report["findings"][1].is_null());
    })
    .is_mended();
}

#[test]
fn bytes_pin() {
    // Each frame is read into a new buffer, in the twin too.
    let hunt = Hunt(
        "bytes_pin",
        &[HOLDERS[0], ("MEMPROF_THRESHOLDS", "churn=off")],
    );
    hunt.finds("spare-capacity", |first, _| {
        assert_eq!(first["site"]["function"], "hunt::bytes_pin::admit");
        // On a busy machine, the last scan can be from just before the cache was full.
        assert_near(&first["bytes_at_stake"], 125 * MIB, 10);
        assert_near(&first["figures"]["used_bytes"], 200_000, 40);
    })
    .is_mended();
}

#[test]
fn slices_that_pile_up_without_a_bound_are_a_leak_first() {
    Hunt("bytes_pin 1000000", HOLDERS).finds("growth", |first, report| {
        assert_link(first, "VecDeque", "admit");
        assert!(first["evidence"].as_str().unwrap().contains("of slices in"));
        assert!(report["findings"][1].is_null());
    });
}

#[test]
fn map_no_shrink() {
    let hunt = Hunt("map_no_shrink", HOLDERS);
    hunt.finds("spare-capacity", |first, _| {
        assert_near(&first["bytes_at_stake"], 65 * MIB, 1);
        assert!(
            first["evidence"]
                .as_str()
                .unwrap()
                .contains(" 100 elements")
        );
        assert_link(first, "HashMap<u64, [u64; 7]", "hit");
    })
    .is_mended();
}

#[test]
fn slack_cache() {
    let hunt = Hunt("slack_cache", HOLDERS);
    hunt.finds("spare-capacity", |first, report| {
        assert_eq!(first["site"]["function"], "hunt::slack_cache::name");
        // The figures are exact for the fullest scan, which has at least two thirds of the peak.
        let used_bytes = first["figures"]["used_bytes"].as_u64().unwrap();
        assert_near(&(used_bytes / 13).into(), 4000, 33);
        assert_eq!(
            first["bytes_at_stake"],
            used_bytes / 13 * (64 << 10) - used_bytes
        );
        assert!(report["findings"][1].is_null());
    })
    .is_mended();
}

#[test]
fn what_was_forgotten_is_unreachable() {
    for (program, bytes) in [
        ("leak_then_idle", 50_000_000),
        ("arena_drop 16", 12_000_000),
    ] {
        Hunt(program, HOLDERS).finds("unreachable", |first, report| {
            assert_near(&first["bytes_at_stake"], bytes, 2);
            assert_eq!(first["holder"]["root"], "[unreachable]");
            assert!(report["findings"][1].is_null());
        });
    }
}
