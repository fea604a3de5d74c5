//! memprof in a process that ends oddly, sandboxes itself or mixes its allocators.

use test_support::{Run, Settings, assert_has};

fn in_each_mode(name: &str, settings: Settings, check: impl Fn(Run)) {
    for mode in ["exact", "sampled", "counters"] {
        check(crate::run(&[name], &[settings, &[("MEMPROF_MODE", mode)]].concat()).succeeded());
    }
}

#[test]
fn the_process_ends_with_the_last_thread_of_the_program() {
    in_each_mode("main-thread-exits", &[], |run| {
        assert_eq!(run.stdout, "the worker is done\n");
        assert!(run.report().host("allocations") > 0);
    });
}

#[test]
fn where_calls_fail_the_program_runs_on_and_memprof_says_what_it_could_not_do() {
    in_each_mode("sandbox-refuses", &[], |run| {
        assert_eq!(run.stdout, "the work is done\n");
        assert_has(&run.stderr, &["host peak", "cannot write to"]);
    });
}

#[test]
fn without_a_thread_it_makes_no_call_that_a_strict_sandbox_kills_for() {
    in_each_mode("sandbox-kills", &[("MEMPROF_THREAD", "off")], |run| {
        assert_eq!(run.stdout, "the work is done\n");
        assert_has(&run.stderr, &["MEMPROF_REPORT=on"]);
    });
}

#[test]
fn without_a_thread_the_report_can_still_be_asked_for() {
    let settings = [("MEMPROF_THREAD", "off"), ("MEMPROF_REPORT", "on")];
    in_each_mode("counts-threads", &settings, |run| {
        assert_eq!(run.stdout, "1");
        assert!(run.report().host("allocations") > 0);
    });
}

#[test]
fn freeing_what_c_made_is_named_as_the_cause() {
    in_each_mode("frees-what-c-made", &[], |run| {
        assert_eq!(run.report().limits(), ["foreign-free"]);
    });
}
