//! Problems outside Rust's live heap.
#![cfg(target_env = "gnu")]

use serde_json::Value;
use test_support::{Report, assert_has, row, skip};

use crate::rig::{Hunt, MIB, assert_near};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn assert_explained(report: &Report) {
    let peak = &report["resident_peak"];
    let [whole, other] = ["bytes", "other_bytes"].map(|it| peak[it].as_u64().unwrap());
    assert!(other <= whole / 20, "{peak}");
}

fn has_sqlite() -> bool {
    // SAFETY: the name is a C string.
    let found = !unsafe { libc::dlopen(c"libsqlite3.so.0".as_ptr(), libc::RTLD_LAZY) }.is_null();
    if !found {
        skip("libsqlite3 is not installed");
    }
    found
}

#[test]
fn sqlite_leak() {
    for line in ["+malloc sqlite_leak", "+malloc sqlite_leak true"]
        .into_iter()
        .filter(|_| has_sqlite())
    {
        Hunt(line, &[]).finds("growth", |first, report| {
            assert_eq!(first["domain"], "malloc");
            assert_has(text(&first["site"]["function"]), &["leak_statement"]);
            assert_explained(report);
        });
    }
    if has_sqlite() {
        Hunt("+malloc sqlite_leak", &[]).is_mended();
    }
}

#[test]
fn sqlite_leak_without_the_macro_blames_no_rust_line() {
    if has_sqlite() {
        let settings = [("MEMPROF_THRESHOLDS", "retention-bytes=16MiB")];
        Hunt("sqlite_leak true", &settings).finds("retention", |first, _| {
            assert!(first["site"].is_null());
            assert_has(text(&first["advice"]), &["track_malloc!"]);
        });
    }
}

#[test]
fn pinned_pages() {
    let check = |first: &Value, report: &Report| {
        assert_has(text(&first["evidence"]), &["live blocks pin"]);
        assert_near(&first["figures"]["allocator_free_bytes"], 72 * MIB, 5);
        assert_near(&report["resident_peak"]["heap_bytes"], 74 * MIB, 5);
        assert_explained(report);
    };
    let unscanned = Hunt("pinned_pages", &[]);
    unscanned.is_mended().finds("retention", |first, report| {
        check(first, report);
        assert!(!text(&first["site"]["function"]).ends_with("row"));
    });
    Hunt("+malloc pinned_pages", &[("MEMPROF_HOLDERS", "on")]).finds(
        "retention",
        |first, report| {
            check(first, report);
            assert!(text(&first["site"]["function"]).ends_with("pinned_pages::key"));
        },
    );
}

#[test]
fn idle_after_load() {
    for line in ["idle_after_load", "+malloc idle_after_load"] {
        Hunt(line, &[])
            .is_mended()
            .finds("retention", |first, report| {
                assert_has(text(&first["evidence"]), &["no leak"]);
                assert_has(text(&first["advice"]), &["malloc_trim"]);
                assert_explained(report);
            });
    }
}

#[test]
fn mapped_weights() {
    let check = |report: &Report| {
        let file = &report["resident_peak"]["files"][0];
        assert!(text(&file["path"]).ends_with("/weights.bin") && report["findings"][0].is_null());
        assert_near(&file["bytes"], 96 * MIB, 2);
        assert_explained(report);
    };
    Hunt("mapped_weights", &[])
        .is_mended()
        .each_run("flawed", check);
    let tracked = Hunt("+malloc mapped_weights", &[]);
    tracked
        .each_run("flawed", check)
        .each_run("mended", |report| {
            let path = text(&report["resident_peak"]["mappings"][0]["path"]);
            let mapping = row(&report["resident_peak"]["mappings"], "path", path);
            assert!(text(&mapping["function"]).ends_with("mapped_weights::load"));
            assert!(
                mapping["mapped_bytes"] == 96 * MIB
                    && mapping["resident_bytes"].as_u64() < Some(8 * MIB)
            );
        });
    let summary = tracked.run("flawed", "return").stderr;
    assert_has(
        &summary,
        &[
            "highest RSS",
            "MiB of the file /",
            "96.0 MiB of address space",
        ],
    );
}
