//! Blocks that are strongly aligned, huge, or not to be had.

use memprof::Metric::{Allocated, Live};

use crate::rig::{Attempt, each_attempt, each_run, program};

#[test]
fn alignments_up_to_2_mib_hold_through_realloc() {
    each_run(&["alignments"], 0, |run| {
        let profile = run.profile();
        let each = 3 * (1 + 1000 + 65_535 + 100_000) + 4;
        profile.assert_bytes(Allocated, &["sizes::alignments"], 22 * each);
        profile.assert_bytes(Live, &["sizes::alignments"], 0);
    });
}

#[test]
fn a_zeroed_block_of_4_gib_stays_untouched() {
    each_run(&["huge-zeroed"], 0, |run| {
        let profile = run.profile();
        assert_eq!(profile.sum(Live, &["huge_zeroed"]), 4 << 30);
        assert_eq!(profile.host("live_bytes") >> 20, 4096);
        let resident = &profile.report["system"]["peak_resident_bytes"];
        assert!(resident.as_u64().unwrap() < 256 << 20);
    });
}

#[test]
fn a_failed_reserve_counts_for_nothing_and_leaves_the_block_at_its_site() {
    each_run(&["failed-reserve"], 0, |run| {
        let profile = run.profile();
        profile.assert_bytes(Allocated, &["survivor"], 2_000_000);
        profile.assert_bytes(Live, &["survivor"], 1_000_000);
        assert!(profile.host("allocated_bytes") < 2_100_000);
    });
}

/// With one arena, what the program takes is gone for memprof's threads too.
fn with_one_arena(attempt: Attempt<'_>) -> Attempt<'_> {
    attempt.env("MALLOC_ARENA_MAX", "1")
}

#[test]
fn a_program_that_survives_exhaustion_survives_it_under_memprof() {
    each_attempt(|attempt| {
        let attempt = with_one_arena(attempt).env("MEMPROF_DUMP_EVERY", "10ms");
        let run = attempt.run(&program(), &["exhaustion"], 0);
        let folder = run.folder_of(run.pid);
        let profile = run.open(
            &folder.join("profile.memprof"),
            &["lost", "stack-unreadable", "scan", "unlisted"],
        );
        profile.assert_bytes(Live, &["after_exhaustion"], 1 << 20);
    });
}

#[test]
fn with_no_memory_for_a_report_the_status_is_the_programs() {
    each_attempt(|attempt| {
        let run = with_one_arena(attempt).run(&program(), &["exit-exhausted"], 9);
        assert!(run.stderr.contains("no report"), "{}", run.stderr);
    });
}
