//! The tuned unwinder against `backtrace`. `benches/check-unwinder` does the same for release
//! builds and for builds with frame pointers.

use memprof::Metric;
use test_support::{Run, assert_has};

use crate::run;

/// Runs a program with every stack compared.
fn checked(program: &str, at_least: u64) -> Run {
    let run = run(&[program], &[("MEMPROF_UNWINDER", "check")]);
    let stderr = &run.stderr;
    let (before, _) = stderr
        .split_once(" stacks were compared with backtrace's, and 0 differed")
        .expect(stderr);
    assert!(
        before.rsplit(' ').next().unwrap().parse::<u64>().unwrap() >= at_least,
        "{stderr}"
    );
    run
}

// There `backtrace` searches every table for each stack, which takes minutes.
#[cfg(not(target_env = "musl"))]
#[test]
fn the_workloads_have_the_same_stacks() {
    for workload in ["json", "tasks", "hold"] {
        checked(workload, 100_000);
    }
}

#[cfg(target_env = "musl")]
#[test]
fn only_a_stack_that_passes_through_musl_is_marked_as_cut() {
    let report = run(&["qsort"], &[]).report();
    let count = |frames| report.sum(Metric::Allocations, frames);
    assert!(count(&["stacks::compare"]) >= 100_000);
    assert_eq!(
        count(&["stack cut"]),
        count(&["stack cut", "stacks::compare"])
    );
    assert_eq!(count(&["stack cut"]), count(&["stacks::compare"]));
    assert!(run(&["threads"], &[]).report().limits().is_empty());
}

#[cfg(not(target_env = "musl"))]
#[test]
fn a_stack_goes_through_a_c_callback() {
    let report = checked("qsort", 100_000).report();
    let in_callback = report.sum(Metric::Allocations, &["stacks::compare"]);
    assert!(in_callback >= 100_000);
    assert_eq!(
        report.sum(
            Metric::Allocations,
            &["program::main", "stacks::qsort", "stacks::compare"]
        ),
        in_callback
    );
}

#[test]
fn realigned_frames_are_told_apart() {
    assert_eq!(
        checked("aligned-frames", 20_000)
            .report()
            .sum(Metric::Allocations, &["stacks::aligned_frames"]),
        20_000
    );
}

#[cfg(not(target_env = "musl"))]
#[test]
fn a_stack_goes_through_a_signal_handler() {
    let report = checked("signal-frame", 100).report();
    assert_eq!(
        report.sum(
            Metric::Allocated,
            &["stacks::signal_frame", "stacks::handler"]
        ),
        77_700
    );
}

#[test]
fn a_stack_past_the_limit_keeps_its_innermost_frames_and_says_so() {
    let run = checked("deep", 6000);
    let report = run.report();
    assert_eq!(
        report.sum(
            Metric::Allocations,
            &["stacks::descend", "stacks::allocate"]
        ),
        121 * 50
    );
    assert!(
        (50..121 * 50).contains(&report.sum(Metric::Allocations, &["cut", "stacks::allocate"]))
    );
    assert_has(&run.stderr, &["deeper than 512 frames"]);
}
