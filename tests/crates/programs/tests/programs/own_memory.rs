//! What memprof itself needs, and what the cap does to it.

use memprof::Metric;
use test_support::{Report, assert_has, row};

use crate::run;

fn own(report: &Report, part: &str) -> u64 {
    report["own_memory"][part].as_u64().unwrap()
}

#[test]
fn threads_that_share_stacks_stay_under_the_cap_and_lose_nothing() {
    let report = run(&["same-stacks"], &[("MEMPROF_MAX_MEMORY", "8 MiB")]).report();
    let figures =
        [Metric::Allocated, Metric::Live].map(|metric| report.sum(metric, &["stacks::distinct"]));
    assert_eq!(figures, [200 * 1000 * 8, 0]);
    assert!(report.limits().is_empty(), "{:?}", report.limits());
    // Counters for each thread and site alone would take 24 MiB.
    if cfg!(target_os = "linux") {
        assert!(own(&report, "table_bytes") < (8 << 20) + 200 * (32 << 10));
    }
}

#[test]
fn past_the_cap_thread_names_fold_and_totals_stay_exact() {
    let [whole, capped] = ["512 MiB", "1 MiB"].map(|cap| {
        let run = run(
            &["requests"],
            &[("MEMPROF_MODE", "counters"), ("MEMPROF_MAX_MEMORY", cap)],
        );
        let (report, said) = (run.report(), run.stdout.parse::<u64>().unwrap());
        // Printing is all that allocates after the program has read its totals.
        assert!((said..said + 3).contains(&report.host("allocations")));
        assert!(said > 2000 * 20 * 2);
        report
    });
    assert_eq!(row(&whole["scopes"], "name", "step 19")["calls"], 2000);
    assert!(whole.limits().is_empty() && capped.limits() == ["own-memory"]);
    assert!(
        whole
            .host("allocated_bytes")
            .abs_diff(capped.host("allocated_bytes"))
            < 1000
    );
    if cfg!(target_os = "linux") {
        assert!(own(&capped, "table_bytes") < 3 << 19 && own(&whole, "table_bytes") > 2 << 20);
    }
}

#[cfg(all(target_env = "gnu", target_pointer_width = "64"))]
#[test]
fn a_tag_that_moves_a_block_to_the_next_size_class_costs_the_difference() {
    // glibc serves 24 bytes from a chunk of 32, and 28 from one of 48.
    let tags = own(&run(&["full-class"], &[]).report(), "tag_bytes");
    assert!((1_600_000..1_601_000).contains(&tags), "{tags}");
}

#[test]
fn forked_workers_can_leave_the_report_to_their_parent() {
    let reports = |setting| {
        let run = run(&["prefork"], &[("MEMPROF_REPORT_IN_FORKS", setting)]);
        run.stderr.matches("host peak").count()
    };
    assert_eq!([reports("on"), reports("off")], [4, 1]);
}

#[test]
fn a_large_profile_is_drawn_from_fewer_stacks_and_saved_whole() {
    let run = run(&["many-stacks"], &[("MEMPROF_MAX_MEMORY", "64 MiB")]);
    let report = run.report();
    let line = row(&report["sites"], "function", "program::stacks::allocate");
    assert!(
        line["allocations"] == 50_000 && report.limits().is_empty(),
        "{line}"
    );
    let stacks = report.folded(&memprof::View::new().metric(Metric::Allocations));
    assert!(stacks.len() > 40_000, "{}", stacks.len());
    // The line's figure is the same in what was drawn.
    assert_has(&run.stderr, &["stacks are shown whole", "50,000"]);
    let picture = std::fs::read_to_string(run.folder_of(run.pid).join("allocated.svg")).unwrap();
    assert_has(&picture, &["stack cut", "program::stacks::allocate"]);
}
