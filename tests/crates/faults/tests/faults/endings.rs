//! Programs that end at a bad moment, or in surroundings that have changed.

use std::fs;
use std::process::Command;

use memprof::Metric::Allocated;

use crate::rig::{each_attempt, each_run, program};

#[test]
fn a_thread_exits_while_others_allocate() {
    each_run(&["exit-under-load"], 5, |run| {
        let profile = run.profile();
        profile.assert_plain();
        assert!(profile.sum(Allocated, &["load_block"]) >= 70_000);
    });
}

#[test]
fn exit_from_a_handler_inside_malloc_ends_the_program() {
    each_run(&["exit-in-handler"], 6, |run| {
        let says = |words| run.stderr.contains(words);
        assert!(
            says("host peak") || says("gave up on the report"),
            "{}",
            run.stderr
        );
    });
}

#[test]
fn a_program_may_close_descriptors_that_are_not_its_own() {
    each_run(&["close-descriptors"], 0, |run| {
        run.profile().assert_plain();
    });
}

#[test]
fn the_summary_is_printed_while_another_thread_holds_stderr() {
    each_run(&["stderr-locked"], 0, |run| {
        run.profile().assert_plain();
        assert!(run.stderr.contains("endings::held"), "{}", run.stderr);
    });
}

#[test]
fn with_stderr_closed_the_files_are_whole() {
    each_run(&["stderr-closed"], 0, |run| {
        run.profile().assert_plain();
        assert_eq!(run.stderr, "");
        for file in fs::read_dir(run.folder_of(run.pid)).unwrap() {
            let path = file.unwrap().path();
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            assert!(!text.contains("the program's log"), "{path:?}");
        }
    });
}

#[test]
fn the_files_go_where_the_program_started() {
    each_run(&["changed-directory"], 0, |run| {
        run.profile().assert_plain();
    });
}

#[test]
fn names_come_from_the_binary_that_runs_not_from_its_replacement() {
    each_attempt(|attempt| {
        let copy = attempt.here.path().join("copy");
        // A file that this process writes can stay open in another test's child, and not start.
        if fs::hard_link(program(), &copy).is_err() {
            let copied = test_support::run(Command::new("cp").arg(program()).arg(&copy));
            assert!(copied.status.success());
        }
        let run = attempt.run(&copy, &["replaced-binary"], 0);
        assert_eq!(fs::read(copy).unwrap(), fs::read("/bin/sh").unwrap());
        let profile = run.profile();
        profile.assert_plain();
        assert_eq!(profile.report["program"], "copy");
    });
}
