//! Stacks that are deep, small, not the thread's own, or being unwound by somebody else.

use memprof::Metric::{Allocated, Live, Peak};

use crate::rig::each_run;

#[test]
fn recursion_ten_thousand_deep_is_counted_whole_and_said_to_be_cut() {
    each_run(&["recursion"], 0, |run| {
        let profile = run.open(&run.folder_of(run.pid), &["stack-depth"]);
        assert_eq!(profile.limits(), ["stack-depth"]);
        profile.assert_bytes(Peak, &["descend", "at_each_level"], 2_000_000);
        profile.assert_bytes(Live, &["at_each_level"], 0);
    });
}

#[test]
fn a_thread_with_64_kib_of_stack_allocates_saves_and_exits() {
    each_run(&["small-stack"], 6, |run| {
        for profile in [run.profile(), run.open(&run.path("small.memprof"), &[])] {
            profile.assert_bytes(Allocated, &["half_full", "on_small_stack"], 2_000_000);
        }
    });
}

#[test]
fn a_coroutine_has_a_stack_of_its_own() {
    each_run(&["coroutine"], 0, |run| {
        // What lies below a context's first frame is up to the C library.
        let profile = run.open(&run.folder_of(run.pid), &["stack-unreadable"]);
        profile.assert_bytes(Allocated, &["coroutine_body", "in_coroutine"], 2_000_000);
        profile.assert_bytes(Allocated, &["between_resumes"], 1_000_000);
        profile.assert_bytes(Allocated, &["coroutine_body", "between_resumes"], 0);
        profile.assert_bytes(Allocated, &["fault::main", "in_coroutine"], 0);
    });
}

#[test]
fn threads_panic_and_take_backtraces_under_load() {
    each_run(&["panics"], 0, |run| {
        let profile = run.profile();
        profile.assert_bytes(Allocated, &["stacks::fail", "in_hook"], 2_000_000);
        profile.assert_bytes(Allocated, &["stacks::fail", "while_unwinding"], 1_000_000);
    });
}
