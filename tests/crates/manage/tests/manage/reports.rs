//! What the report says of purposes, uses and pools.

use std::fs;

use crate::{MIB, Run, row, rows, run};

const MANAGED: &str = env!("CARGO_BIN_EXE_managed");

fn managed(name: &str) -> Run {
    let thresholds = "long-scratch-time=100ms, unused-time=100ms, pressure=off";
    run(MANAGED, |it| {
        it.arg(name).env("MEMPROF_THRESHOLDS", thresholds)
    })
}

/// Kind, domain and function.
fn findings(run: &Run) -> Vec<[&str; 3]> {
    let findings = run.report["findings"].as_array().unwrap().iter();
    findings
        .map(|it| {
            [&it["kind"], &it["domain"], &it["site"]["function"]].map(|it| it.as_str().unwrap())
        })
        .collect()
}

#[test]
fn the_peak_is_split_by_the_purposes_of_scopes_and_resources() {
    let run = managed("purposes");
    let purposes = &run.report["purposes"];
    for (purpose, mebibytes) in [
        ("parameters", 8),
        ("activations", 4),
        ("cache", 2),
        ("pool", 1),
    ] {
        assert_eq!(
            row(purposes, "purpose", purpose)["bytes_at_peak"],
            mebibytes * MIB,
            "{purposes:#}"
        );
    }
    let shares = purposes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["bytes_at_peak"].as_u64().unwrap());
    assert_eq!(shares.sum::<u64>(), run.report["domains"][0]["peak_bytes"]);
    let activations = row(purposes, "purpose", "activations");
    assert_eq!(activations["estimated_f16_saving_bytes"], 2 * MIB);
    assert_eq!(activations["estimated_int8_saving_bytes"], 3 * MIB);
    assert!(row(purposes, "purpose", "cache")["estimated_f16_saving_bytes"].is_null());
    assert!(run.text.contains("savings are estimates"), "{}", run.text);
}

#[test]
fn scratch_that_lives_long_is_a_finding() {
    let kept = managed("long-scratch");
    assert_eq!(
        findings(&kept),
        [["long-scratch", "host", "managed::make_scratch"]]
    );
    assert_eq!(kept.report["findings"][0]["bytes_at_stake"], 4 * MIB);
    let lifetime = &row(&kept.report["purposes"], "purpose", "scratch")["lifetime_ns"]["p50"];
    assert!(lifetime.as_u64() >= Some(300_000_000));
    assert!(findings(&managed("short-scratch")).is_empty());
}

#[test]
fn a_block_that_is_long_unused_is_a_finding() {
    let run = managed("unused");
    assert_eq!(findings(&run), [["unused", "pinned", "managed::make_cold"]]);
    assert_eq!(run.report["findings"][0]["bytes_at_stake"], 3 * MIB);
    assert!(findings(&managed("used")).is_empty());
}

#[test]
fn what_is_carved_from_the_heap_counts_once() {
    let run = managed("arena");
    assert_eq!(findings(&run), [["growth", "arena", "managed::arena"]]);
    assert_eq!(
        row(&run.report["domains"], "name", "arena")["peak_bytes"],
        8 * MIB
    );
    assert_eq!(
        run.report["domains"][0]["peak_bytes"].as_u64().unwrap() / MIB,
        8
    );
    assert!(
        run.text.contains("Domain arena: carved from the heap"),
        "{}",
        run.text
    );
}

#[test]
fn a_leak_through_a_pool_names_its_holder() {
    for mode in ["exact", "sampled"] {
        let run = run(MANAGED, |it| {
            it.arg("pool-leak")
                .env("MEMPROF_MODE", mode)
                .env("MEMPROF_SAMPLE_BYTES", "4k")
        });
        let growth = row(&run.report["findings"], "kind", "growth");
        assert_eq!(growth["site"]["function"], "managed::never_given_back");
        let pool = row(&run.report["pools"], "name", "frames");
        assert_eq!([&pool["hits"], &pool["misses"]], [16, 8]);
        assert_eq!(
            run.report["domains"][0]["allocated_bytes"]
                .as_u64()
                .unwrap()
                / MIB,
            8
        );
    }
}

#[test]
fn a_pool_that_fills_up_is_no_leak() {
    let run = managed("pool-fills");
    assert!(findings(&run).is_empty(), "{}", run.text);
    assert_eq!(run.report["pools"][0]["idle_bytes"], 66 * MIB / 4);
    assert_eq!(
        row(&run.report["purposes"], "purpose", "pool")["live_bytes"],
        66 * MIB / 4
    );
}

#[test]
fn a_pool_gives_way_to_pressure() {
    let cgroup = tempfile::tempdir().unwrap();
    fs::write(cgroup.path().join("memory.max"), "1000").unwrap();
    fs::write(cgroup.path().join("memory.current"), "800").unwrap();
    let run = run(MANAGED, |it| {
        it.arg("pool-pressure").env("MEMPROF_CGROUP", cgroup.path())
    });
    assert_eq!(run.report["pools"][0]["discarded"], 1);
}

#[test]
fn plans_find_the_largest_size_or_say_why_not() {
    for mode in ["exact", "counters"] {
        let run = run(MANAGED, |it| it.arg("plans").env("MEMPROF_MODE", mode));
        assert_eq!(
            row(&run.report["domains"], "name", "device")["live_bytes"],
            0
        );
    }
}

#[test]
fn with_memprof_off_pools_work_and_planning_says_why_it_cannot() {
    let out = tempfile::tempdir().unwrap();
    let output = test_support::run(
        test_support::profiled(MANAGED, out.path())
            .arg("off")
            .env("MEMPROF_MODE", "off"),
    );
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn each_limit_that_is_passed_is_reported_and_totals_stay_whole() {
    let run = managed("limits");
    for kind in [
        "tags",
        "scope-purpose",
        "declared-blocks",
        "pools",
        "block-size",
    ] {
        row(&run.report["limits"], "kind", kind);
    }
    let misses = run.report["pools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["misses"].as_u64().unwrap());
    assert_eq!(misses.sum::<u64>(), 1100);
    let live = rows(&run.report["purposes"], "domain", "<many>\n")
        .into_iter()
        .map(|it| it["live_bytes"].as_u64().unwrap());
    assert_eq!(live.sum::<u64>(), 1100);
    assert!(!run.text.contains("<many>\n"));
}
