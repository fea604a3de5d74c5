//! Leaks that are found without a scan of the heap, and advice on a block that grew.

use serde_json::Value;
use test_support::assert_has;

use crate::rig::{Hunt, MIB, assert_near};

#[track_caller]
fn is_at(finding: &Value, function: &str, bytes: u64, percent: u64) {
    assert_eq!(finding["site"]["function"], format!("hunt::{function}"));
    assert_near(&finding["bytes_at_stake"], bytes, percent);
}

#[test]
fn a_map_that_only_gains_entries_under_any_load() {
    // 50,000 entries or a few more, of 56 bytes and a control byte.
    for shape in ["steady", "waves", "slowing"] {
        Hunt(&format!("uneven_map {shape}"), &[])
            .finds("growth", |it, _| is_at(it, "uneven_map::open", 57 << 16, 1));
    }
    Hunt("uneven_map waves", &[]).is_mended();
}

#[test]
fn a_leak_and_then_an_idle_spell() {
    for milliseconds in [0, 4000] {
        Hunt(&format!("leak_then_idle {milliseconds}"), &[]).finds("growth", |it, _| {
            is_at(it, "leak_then_idle::run", 50_000_000, 0)
        });
    }
    Hunt("leak_then_idle 0", &[]).is_mended();
}

#[test]
fn a_leak_over_many_stacks_has_its_full_size() {
    for depth in [8, 16] {
        Hunt(&format!("arena_drop {depth}"), &[]).finds("growth", |it, _| {
            is_at(it, "arena_drop::name", 12_000_000, 1);
            assert!(!it["evidence"].as_str().unwrap().contains("call"));
        });
    }
    // Its strings are short-lived now.
    Hunt("arena_drop 8", &[("MEMPROF_THRESHOLDS", "churn=off")]).is_mended();
}

#[test]
fn a_slow_leak_comes_before_churn_and_a_cache_is_none() {
    for shared in [false, true] {
        Hunt(&format!("cache_and_leak {shared}"), &[]).finds("growth", |it, report| {
            is_at(it, "cache_and_leak::audit", 1_000_000, 3);
            assert_ne!(report["findings"][1]["kind"], "growth");
        });
    }
    Hunt("cache_and_leak true", &[]).is_mended();
}

#[test]
fn regrowth_advises_what_was_used() {
    let hunt = Hunt("regrowth_advice", &[]);
    hunt.finds("regrowth", |it, _| {
        assert_has(
            it["evidence"].as_str().unwrap(),
            &["81.0 MiB, of which about 4"],
        );
        // Huge pages round up what is touched.
        assert_near(&it["figures"]["reserve_bytes"], 41 * MIB, 5);
    });
    hunt.is_mended();
}

#[test]
fn a_period_is_judged_by_itself() {
    let run = Hunt("leak_then_idle 2000", &[]).run("flawed", "return");
    let mut profile = run.report().profile;
    let taken = std::time::Duration::from_nanos(run.report()["taken_ns"].as_u64().unwrap());
    let idle_from = taken - std::time::Duration::from_millis(1500);
    profile.set_period(idle_from, None).unwrap();
    assert!(profile.findings().is_empty());
    profile.set_period(idle_from / 3, Some(taken)).unwrap();
    let json = test_support::json(&profile);
    let change = &json["period"]["sites"][0];
    assert_eq!(change["last_bytes"], 50_000_000);
    assert_eq!(change["highest_bytes"], 50_000_000);
    let before = change["first_bytes"].as_u64().unwrap();
    assert!(before > 0);
    assert_near(
        &json["findings"][0]["bytes_at_stake"],
        50_000_000 - before,
        10,
    );
    assert_has(&profile.report(), &["\nFrom ", "live before"]);
}

#[test]
fn leaks_that_are_kept_elsewhere_need_no_scan() {
    for (line, function, bytes) in [
        ("kept_elsewhere", "kept_elsewhere::render", 3000 * 8192),
        ("late_stall 90", "late_stall::event", 2000 * 8192),
        ("rc_cycle", "rc_cycle::accept", 1500 * 16_500),
        ("timeout_task", "timeout_task::parse_auction", 750 << 16),
    ] {
        Hunt(line, &[]).finds("growth", |it, _| is_at(it, function, bytes, 5));
    }
}

#[test]
fn threads_that_never_end_are_named_at_their_spawn() {
    let scanned = [("MEMPROF_HOLDERS", "on")];
    for (line, settings) in [("thread_leak", &[][..]), ("+malloc thread_leak", &scanned)] {
        Hunt(line, settings).finds("growth", |it, report| {
            assert_has(it["site"]["function"].as_str().unwrap(), &["::watch"]);
            assert_near(&it["figures"]["threads"], 600, 10);
            // Each has touched a page of its stack at least.
            assert!(it["bytes_at_stake"].as_u64() > Some(540 * 4096));
            assert!(report["findings"][1].is_null());
            // The bound for each thread would add up to far more than was ever allocated.
            assert!(report.host("peak_error_bytes") < report.host("allocated_bytes"));
        });
    }
    Hunt("thread_leak", &[]).is_mended();
}

#[test]
fn a_scan_says_where_leaked_threads_wait_and_for_what() {
    Hunt("thread_leak", &[("MEMPROF_HOLDERS", "on")]).finds("growth", |it, _| {
        assert_has(it["evidence"].as_str().unwrap(), &["::wait_for_stop"]);
        assert_has(it["holder"]["root"].as_str().unwrap(), &["::WATCHERS"]);
        assert_has(it["advice"].as_str().unwrap(), &["::WATCHERS"]);
    });
}

#[test]
fn the_signal_stacks_of_threads_are_no_growth_of_their_own() {
    let counters = [("MEMPROF_MODE", "counters")];
    Hunt("+malloc thread_leak", &counters).finds("growth", |it, report| {
        assert_has(it["advice"].as_str().unwrap(), &["MEMPROF_MODE=exact"]);
        assert!(report["findings"][1].is_null());
    });
    // This is too brief for the threads to be judged, but not for their mappings.
    Hunt("+malloc thread_leak 120", &[]).each_run("flawed", |report| {
        assert!(report["findings"][0]["domain"] != "mmap");
    });
}

#[test]
fn the_advice_names_every_setting_that_a_scan_needs() {
    let needs = "MEMPROF_MODE=exact and MEMPROF_HOLDERS=on";
    Hunt("leak_then_idle 0", &[("MEMPROF_MODE", "sampled")]).finds("growth", |it, _| {
        assert_has(it["advice"].as_str().unwrap(), &[needs])
    });
}
