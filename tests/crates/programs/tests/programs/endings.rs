//! What a program leaves when it ends, and what stays as it was.

use std::fs;

use memprof::Metric;
use test_support::Report;

use crate::{PROGRAM, run};

#[test]
fn every_ending_leaves_the_files_and_keeps_status_and_output() {
    for (program, status, live) in [("fails", 3, 0), ("exits", 4, 3 << 20), ("panics", 101, 0)] {
        let run = run(&[program], &[]).exited(status);
        assert_eq!(run.stdout, "the program's output");
        let report = run.report();
        assert_eq!(
            report.sum(Metric::Peak, &["endings::hold", "from_elem"]),
            3 << 20
        );
        assert_eq!(
            report.sum(Metric::Live, &["endings::hold", "from_elem"]),
            live
        );
        for name in ["peak", "allocated", "live", "sizes", "lifetimes"] {
            let svg = fs::read_to_string(run.file(&format!("{name}.svg"))).unwrap();
            let options = roxmltree::ParsingOptions {
                allow_dtd: true,
                ..Default::default()
            };
            roxmltree::Document::parse_with_options(&svg, options).unwrap();
        }
        let stderr = &run.stderr;
        let summary = &stderr[stderr.find("memprof: host peak 3.00 MiB").unwrap()..];
        assert!(summary.lines().count() <= 12, "{summary}");
        assert!(
            summary.contains(
                run.latest()
                    .canonicalize()
                    .unwrap()
                    .file_name()
                    .unwrap()
                    .to_str()
                    .unwrap()
            )
        );
    }
}

#[test]
fn no_run_overwrites_another_and_the_links_follow_the_last() {
    let here = tempfile::tempdir().unwrap();
    for program in ["fails", "exits"] {
        let mut command = test_support::profiled(PROGRAM, "".as_ref());
        test_support::run(command.arg(program).current_dir(here.path()));
    }
    let out = here.path().join("memprof-out");
    assert_eq!(
        fs::read_dir(&out)
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().file_type().unwrap().is_dir())
            .count(),
        2
    );
    assert_eq!(fs::read_to_string(out.join(".gitignore")).unwrap(), "*\n");
    for link in ["latest", "program-latest"] {
        let report = Report::open(out.join(link));
        assert!(report.host("live_bytes") > 3 << 20);
    }
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_the_files() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = run(
        &["fails"],
        &[("MEMPROF_OUT", file.path().join("out").to_str().unwrap())],
    );
    assert_eq!(run.status.code(), Some(3));
    assert!(run.stderr.contains("host peak 3.00 MiB"), "{}", run.stderr);
    assert!(
        run.stderr.contains("cannot write to") && run.stderr.contains("Not a directory"),
        "{}",
        run.stderr
    );
}

#[test]
fn off_leaves_no_thread_no_file_and_no_word() {
    let run = run(&["counts-threads"], &[("MEMPROF_MODE", " OFF ")]);
    assert_eq!((&*run.stdout, &*run.stderr), ("1", ""));
    assert_eq!(fs::read_dir(run.path("")).unwrap().count(), 0);
}

#[test]
fn without_a_report_there_is_one_more_thread_and_nothing_else() {
    let run = run(&["counts-threads"], &[("MEMPROF_REPORT", "off")]);
    assert_eq!((&*run.stdout, &*run.stderr), ("2", ""));
    assert_eq!(fs::read_dir(run.path("")).unwrap().count(), 0);
}

#[test]
fn a_bad_setting_is_named_and_the_program_runs_on() {
    let run = run(
        &["fails"],
        &[("MEMPROF_MODE", "fa\x1bst"), ("MEMPROF_COLOUR", "red")],
    );
    assert_eq!(run.report()["mode"], "exact");
    let stderr = &run.stderr;
    assert!(
        stderr.contains("is not exact, sampled, counters or off") && !stderr.contains('\x1b'),
        "{stderr}"
    );
    assert!(stderr.contains("MEMPROF_COLOUR is ignored"), "{stderr}");
}
