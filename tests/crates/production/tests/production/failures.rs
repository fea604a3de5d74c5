//! Failed allocations and aborts.

use libc::SIGABRT;

use super::*;

#[test]
fn a_failed_allocation_leaves_a_profile() {
    let ended = killed(start(&["runs-out"], &[]).end(), SIGABRT);
    let why = "abort after a failed allocation of 1.00 EiB";
    assert!(ended.stderr.contains(why), "{}", ended.stderr);
    check_profile(&ended.latest(), "failure", Some(why));
}

#[test]
fn so_does_a_full_address_space() {
    let mut running = start(&["fills-up"], &[("MEMPROF_DUMP_SIGNAL", "USR1")]).ready();
    // The dump shows that the background thread has started.
    running.signal(libc::SIGUSR1);
    running.wait_for_file("signal-000001.memprof");
    running.tell("");
    let ended = killed(running.end(), SIGABRT);
    let report = Report::open(ended.file("abort.memprof"));
    let filled = &row(&report["sites"], "function", "fills_up")["live_bytes"];
    assert!(filled.as_u64().unwrap() > 100 << 20, "{filled}");
}

#[test]
fn a_failure_that_the_program_survives_leaves_nothing() {
    let ended = finished(start(&["survives"], &[]).end());
    let profiles = ended
        .files()
        .into_iter()
        .filter(|it| it.ends_with(".memprof"));
    assert_eq!(profiles.collect::<Vec<_>>(), ["profile.memprof"]);
    assert!(!ended.stderr.contains("fail"), "{}", ended.stderr);
}

#[test]
fn a_panic_that_aborts_leaves_a_profile() {
    let ended = killed(start(&["cannot-unwind"], &[]).end(), SIGABRT);
    check_profile(&ended.file("abort.memprof"), "failure", Some("abort"));
}

#[test]
fn a_broken_limit_leaves_a_profile_if_that_is_asked_for() {
    let run = |switch| {
        let settings = [("MEMPROF_DUMP_ON_LIMIT", switch), ("MEMPROF_REPORT", "off")];
        start(&["breaks-a-limit"], &settings).end()
    };
    assert_eq!(run("").files(), [""; 0]);
    let ended = finished(run("on"));
    assert_eq!(ended.files(), ["failure-1.memprof"]);
    let why = "service::figures::frugal broke a limit";
    check_profile(&ended.latest(), "failure", Some(why));
}

#[test]
fn a_stack_overflow_ends_as_without_memprof() {
    let ended = killed(start(&["overflows"], &[]).end(), SIGABRT);
    assert!(ended.stderr.contains("has overflowed its stack"));
}
