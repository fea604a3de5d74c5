//! What the report says of purposes, uses and pools.

use test_support::{Program, Report, row, rows};

use crate::MIB;

fn program(name: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_managed")).arg(name)
}

fn report(program: Program) -> Report {
    program.run().succeeded().report()
}

fn managed(name: &str) -> Report {
    let thresholds = "long-scratch-time=100ms, unused-time=100ms, pressure=off";
    report(program(name).env("MEMPROF_THRESHOLDS", thresholds))
}

/// Kind, domain and function.
fn findings(report: &Report) -> Vec<[&str; 3]> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|it| {
            [&it["kind"], &it["domain"], &it["site"]["function"]].map(|it| it.as_str().unwrap())
        })
        .collect()
}

#[test]
fn the_peak_is_split_by_the_purposes_of_scopes_and_resources() {
    let report = managed("purposes");
    let purposes = &report["purposes"];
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
    assert_eq!(shares.sum::<u64>(), report["domains"][0]["peak_bytes"]);
    let activations = row(purposes, "purpose", "activations");
    assert_eq!(activations["estimated_f16_saving_bytes"], 2 * MIB);
    assert_eq!(activations["estimated_int8_saving_bytes"], 3 * MIB);
    assert!(row(purposes, "purpose", "cache")["estimated_f16_saving_bytes"].is_null());
    assert!(
        report.text().contains("savings are estimates"),
        "{}",
        report.text()
    );
}

#[test]
fn scratch_that_lives_long_is_a_finding() {
    let kept = managed("long-scratch");
    assert_eq!(
        findings(&kept),
        [["long-scratch", "host", "managed::make_scratch"]]
    );
    assert_eq!(kept["findings"][0]["bytes_at_stake"], 4 * MIB);
    let lifetime = &row(&kept["purposes"], "purpose", "scratch")["lifetime_ns"]["p50"];
    assert!(lifetime.as_u64() >= Some(300_000_000));
    assert!(findings(&managed("short-scratch")).is_empty());
}

#[test]
fn a_block_that_is_long_unused_is_a_finding() {
    let report = managed("unused");
    assert_eq!(
        findings(&report),
        [["unused", "pinned", "managed::make_cold"]]
    );
    assert_eq!(report["findings"][0]["bytes_at_stake"], 3 * MIB);
    assert!(findings(&managed("used")).is_empty());
}

#[test]
fn what_is_carved_from_the_heap_counts_once() {
    let report = managed("arena");
    assert_eq!(findings(&report), [["growth", "arena", "managed::arena"]]);
    assert_eq!(
        row(&report["domains"], "name", "arena")["peak_bytes"],
        8 * MIB
    );
    assert_eq!(
        report["domains"][0]["peak_bytes"].as_u64().unwrap() / MIB,
        8
    );
    assert!(
        report.text().contains("Domain arena: carved from the heap"),
        "{}",
        report.text()
    );
}

#[test]
fn a_leak_through_a_pool_names_its_holder() {
    for mode in ["exact", "sampled"] {
        let report = report(
            program("pool-leak")
                .mode(mode)
                .env("MEMPROF_SAMPLE_BYTES", "4k"),
        );
        let growth = row(&report["findings"], "kind", "growth");
        assert_eq!(growth["site"]["function"], "managed::never_given_back");
        let pool = row(&report["pools"], "name", "frames");
        assert_eq!([&pool["hits"], &pool["misses"]], [16, 8]);
        assert_eq!(
            report["domains"][0]["allocated_bytes"].as_u64().unwrap() / MIB,
            8
        );
    }
}

#[test]
fn a_pool_that_fills_up_is_no_leak() {
    let report = managed("pool-fills");
    assert!(findings(&report).is_empty(), "{}", report.text());
    assert_eq!(report["pools"][0]["idle_bytes"], 66 * MIB / 4);
    assert_eq!(
        row(&report["purposes"], "purpose", "pool")["live_bytes"],
        66 * MIB / 4
    );
}

#[test]
fn a_pool_gives_way_to_pressure() {
    let report = report(program("pool-pressure").cgroup(1000, 800));
    assert_eq!(report["pools"][0]["discarded"], 1);
}

#[test]
fn plans_find_the_largest_size_or_say_why_not() {
    for mode in ["exact", "counters"] {
        let report = report(program("plans").mode(mode));
        assert_eq!(row(&report["domains"], "name", "device")["live_bytes"], 0);
    }
}

#[test]
fn with_memprof_off_pools_work_and_planning_says_why_it_cannot() {
    program("off").mode("off").run().succeeded();
}

#[test]
fn each_limit_that_is_passed_is_reported_and_totals_stay_whole() {
    let report = managed("limits");
    for kind in [
        "tags",
        "scope-purpose",
        "declared-blocks",
        "pools",
        "block-size",
    ] {
        row(&report["limits"], "kind", kind);
    }
    let misses = report["pools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["misses"].as_u64().unwrap());
    assert_eq!(misses.sum::<u64>(), 1100);
    let live = rows(&report["purposes"], "domain", "<many>\n")
        .into_iter()
        .map(|it| it["live_bytes"].as_u64().unwrap());
    assert_eq!(live.sum::<u64>(), 1100);
    assert!(!report.text().contains("<many>\n"));
}
