//! Figures against known sizes.

use memprof::{By, Metric, View};
use test_support::Report;

use crate::run;

#[test]
fn each_site_has_its_exact_figures() {
    for unwinder in ["tuned", "portable"] {
        let report = run(&["sizes"], &[("MEMPROF_UNWINDER", unwinder)]).report();
        let metrics = [
            Metric::Allocations,
            Metric::Allocated,
            Metric::Peak,
            Metric::Live,
        ];
        let figures =
            |function| metrics.map(|metric| report.sum(metric, &["known::sizes", function]));
        assert_eq!(figures("known::early"), [1, 2_000_000, 0, 0]);
        assert_eq!(figures("known::at_peak"), [3, 3_000_000, 3_000_000, 0]);
        assert_eq!(figures("known::regrown"), [3, 842_000, 800_000, 0]);
        assert_eq!(figures("known::brief"), [10_001, 1_000_100, 0, 0]);
        assert_eq!(figures("known::kept"), [1, 5000, 0, 5000]);
    }
}

#[test]
fn every_mode_has_the_same_totals() {
    let totals = |mode| {
        let report = run(&["sizes"], &[("MEMPROF_MODE", mode)]).report();
        assert_eq!(report["mode"], mode);
        ["allocations", "allocated_bytes", "peak_bytes", "live_bytes"].map(|name| report.host(name))
    };
    assert_eq!(totals("counters"), totals("exact"));
    assert_eq!(totals("sampled"), totals("exact"));
}

#[test]
fn a_block_stays_with_the_thread_that_made_it() {
    let report = run(&["threads"], &[]).report();
    let of_thread = |metric, name: &str| -> u64 {
        let folded = report.folded(&View::new().metric(metric).by(By::Thread));
        folded
            .iter()
            .filter(|(stack, _)| stack.split(';').nth(1) == Some(name))
            .map(|(_, count)| count)
            .sum()
    };
    for (name, size) in [
        ("a name of more than fifteen bytes", 3000),
        ("second", 70_000),
    ] {
        // The remainder is what std allocates to start the thread.
        assert_eq!(of_thread(Metric::Allocated, name) / size, 100);
        assert_eq!(of_thread(Metric::Live, name) / size, 1);
    }
    assert_eq!(report.sum(Metric::Allocated, &["produced"]), 7_300_000);
    assert_eq!(report.sum(Metric::Live, &["produced"]), 73_000);
}

#[test]
fn memprofs_own_memory_is_in_no_figure() {
    for mode in ["exact", "sampled", "counters"] {
        let run = run(&["snapshots", "."], &[("MEMPROF_MODE", mode)]);
        let totals = |name| {
            let report = run.open(name);
            ["allocations", "peak_bytes", "live_bytes"].map(|name| report.host(name))
        };
        assert_eq!(totals("first.memprof"), totals("second.memprof"), "{mode}");
    }
}

#[test]
fn past_the_cap_on_its_memory_stacks_fold_and_totals_stay_exact() {
    let (whole, capped) = (
        run(&["many-stacks"], &[]),
        run(&["many-stacks"], &[("MEMPROF_MAX_MEMORY", "2 MiB")]),
    );
    let (whole_report, capped_report) = (whole.report(), capped.report());
    assert_eq!(
        capped_report["domains"][0]["allocated_bytes"],
        whole_report["domains"][0]["allocated_bytes"]
    );
    assert_eq!(
        capped_report.sum(Metric::Allocations, &["stacks::many"]),
        50_000
    );
    assert!(
        capped.stderr.contains("MEMPROF_MAX_MEMORY")
            && !whole.stderr.contains("MEMPROF_MAX_MEMORY")
    );
    let tables = |report: &Report| report["own_memory"]["table_bytes"].as_u64().unwrap();
    assert!(tables(&capped_report) < 4 << 20 && tables(&whole_report) > 6 << 20);
}
