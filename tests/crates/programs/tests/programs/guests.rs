//! memprof in a process that ends oddly, sandboxes itself or mixes its allocators.
//!
//! Each program runs once in each mode, or `GUEST_RUNS` times.

use std::os::unix::process::CommandExt;
use std::process::Command;

use test_support::{Program, Run, Settings, assert_has};

use crate::PROGRAM;

const NO_THREAD: Settings = &[("MEMPROF_THREAD", "off")];

fn each_run(program: impl Fn() -> Program, check: impl Fn(Run)) {
    for mode in ["exact", "sampled", "counters"] {
        (0..crate::runs()).for_each(|_| check(program().mode(mode).run().succeeded()));
    }
}

fn in_each_mode(name: &str, settings: Settings, check: impl Fn(Run)) {
    each_run(|| Program::new(PROGRAM).arg(name).envs(settings), check);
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
    in_each_mode("sandbox-kills", NO_THREAD, |run| {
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

#[test]
fn a_wrong_size_does_no_harm_and_is_named_where_blocks_have_tags() {
    in_each_mode("frees-with-a-wrong-size", &[], |run| {
        let report = run.report();
        assert_eq!(
            report["mode"] == "exact",
            report.limits() == ["foreign-free"]
        );
    });
}

#[test]
fn without_a_thread_no_privilege_is_left_behind() {
    in_each_mode("drops-privileges", NO_THREAD, |run| {
        assert_eq!(run.stdout, "0")
    });
}

#[test]
fn either_remedy_leaves_the_program_its_last_descriptor() {
    for remedy in [
        NO_THREAD,
        &[("MORE_DESCRIPTORS", "8"), ("MEMPROF_REPORT", "off")],
    ] {
        in_each_mode("uses-the-last-descriptor", remedy, |run| {
            assert_eq!(run.stdout, "0")
        });
    }
}

#[test]
fn a_signal_that_memprof_stands_in_for_reads_as_the_default() {
    in_each_mode("reads-its-handler", &[], |run| {
        assert_eq!(run.stdout, "true")
    });
}

/// Gives the child mounts of its own, with an empty `/proc`.
fn hide_proc(command: &mut Command) -> &mut Command {
    let hide = || {
        let (null, private) = (std::ptr::null(), libc::MS_REC | libc::MS_PRIVATE);
        // SAFETY: the texts are C strings, and only the child's own namespace changes.
        let is_hidden = unsafe {
            (libc::unshare(libc::CLONE_NEWNS) == 0
                || libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) == 0)
                && libc::mount(null, c"/".as_ptr(), null, private, null.cast()) == 0
                && libc::mount(
                    c"none".as_ptr(),
                    c"/proc".as_ptr(),
                    c"tmpfs".as_ptr(),
                    0,
                    null.cast(),
                ) == 0
        };
        is_hidden
            .then_some(())
            .ok_or_else(std::io::Error::last_os_error)
    };
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(hide) }
}

#[test]
fn without_proc_there_are_still_figures_and_names() {
    if hide_proc(&mut Command::new("true")).status().is_err() {
        return test_support::skip("a process may not have mounts of its own here");
    }
    let program = || Program::new(PROGRAM).arg("full-class").with(hide_proc);
    each_run(program, |run| {
        let report = run.report();
        assert!(report.host("live_bytes") >= 2_400_000 && report["resident_peak"].is_null());
        if report["mode"] == "exact" {
            assert_has(&run.stderr, &["crowds::full_class"]);
        }
    });
}
