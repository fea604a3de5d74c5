//! Scans beside threads that resist them, and of memory that cannot be read.
#![cfg(target_arch = "x86_64")]

use serde_json::Value;

use crate::rig::{each_attempt, program};

/// Asserts that the last scan found the blocks of `KEPT` and lost none, and gives `check` the
/// reason why it is partial, or "".
fn each_scan(name: &str, check: impl Fn(&str)) {
    each_attempt(|attempt| {
        if !attempt.has_holders() {
            return;
        }
        let run = attempt.run(&program(), &[name], 0);
        let profile = run.open(&run.path("scanned.memprof"), &[]);
        let scan = &profile["holders"]["live"];
        let bytes = |root: &str| -> u64 {
            let rows = scan["rows"].as_array().unwrap().iter();
            let is_ours = |row: &&Value| {
                row["function"]
                    .as_str()
                    .is_some_and(|it| it.contains("scans::"))
            };
            let rows = rows.filter(is_ours).filter(|row| row["root"] == root);
            rows.map(|row| row["bytes"].as_u64().unwrap()).sum()
        };
        assert_eq!(
            bytes("static fault::scans::KEPT"),
            100 * (1000 + 24),
            "{scan}"
        );
        assert!(bytes("[unreachable]") < 1000, "{scan}");
        check(scan["partial"].as_str().unwrap_or(""));
    });
}

/// On a busy machine, a thread may not get a processor in time.
fn is_whole_or_late(partial: &str) {
    assert!(
        partial.is_empty() || partial.contains("did not answer"),
        "{partial}"
    );
}

#[test]
fn threads_start_and_end_during_a_scan() {
    each_scan("scan-threads", is_whole_or_late);
}

#[test]
fn a_thread_that_blocks_every_signal_makes_the_scan_partial() {
    each_scan("scan-blocked", |partial| {
        assert!(partial.contains("blocks SIGURG"))
    });
}

#[test]
fn threads_are_stopped_inside_malloc_and_realloc() {
    each_scan("scan-malloc", is_whole_or_late);
}

#[test]
fn blocking_calls_neither_fail_nor_end_early() {
    each_scan("scan-calls", is_whole_or_late);
}

#[test]
fn a_child_that_is_forked_during_a_scan_runs_on() {
    each_scan("scan-fork", |partial| {
        assert!(partial.contains("blocks SIGURG"))
    });
}

#[test]
fn a_block_that_cannot_be_read_makes_the_scan_partial() {
    each_scan("scan-unreadable", |partial| {
        assert!(partial.contains("protected or unmapped"))
    });
}
