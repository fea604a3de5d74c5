//! Run folders: their names, where they can be, and how many are kept.

use std::fs;

use test_support::{Program, Report};

use crate::PROGRAM;

/// Runs a copy of the program at `path` in a new folder, and finds its site by name.
#[cfg(unix)]
fn has_its_files_and_names(path: &std::path::Path) {
    use std::os::unix::process::CommandExt;

    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join(path);
    let out = copy.with_file_name("out");
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    // Another thread's child would keep a file that this process wrote busy.
    test_support::run(std::process::Command::new("cp").arg(PROGRAM).arg(&copy));
    let program = Program::within(folder, &copy)
        .arg("exits")
        .env("MEMPROF_OUT", &out);
    // The program reads its arguments as text.
    let run = program.with(|it| it.arg0("program")).run().exited(4);
    assert!(out.join("latest/report.html").is_file(), "{}", run.stderr);
    let mut profile = Report::open(out.join("latest")).profile;
    profile.symbolize(&copy).unwrap();
    assert_eq!(
        Report::new(profile)["sites"][0]["function"],
        "program::endings::hold"
    );
}

#[cfg(unix)]
#[test]
fn a_program_may_have_any_name_and_path() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    for _ in 0..crate::runs() {
        has_its_files_and_names("é".repeat(125).as_ref());
        #[cfg(target_os = "linux")]
        has_its_files_and_names(
            OsStr::from_bytes(&[b"caf\xe9/", &[0xff; 250][..]].concat()).as_ref(),
        );
    }
}

#[test]
fn only_the_programs_own_old_runs_are_removed_and_only_if_asked() {
    let out = tempfile::tempdir().unwrap();
    let running = format!("program-20200101T000000Z-{}", std::process::id());
    let others = [
        "program-notes",
        "program-2-20200101T000000Z-99999999",
        "other-20200101T000000Z-99999999",
    ];
    let old = [
        "program-20210101T000000Z-99999999.2",
        "program-20220101T000000Z-99999999",
    ];
    for name in others.into_iter().chain(old).chain([&*running]) {
        fs::create_dir(out.path().join(name)).unwrap();
    }
    let run = |keep| {
        let program = Program::new(PROGRAM)
            .arg("exits")
            .env("MEMPROF_OUT", out.path());
        program.env("MEMPROF_KEEP_RUNS", keep).run().exited(4);
        old.map(|name| out.path().join(name).exists())
    };
    assert_eq!(run(""), [true, true]);
    assert_eq!(run("3"), [false, true]);
    assert_eq!(run("1"), [false, false]);
    assert!(others.iter().all(|name| out.path().join(name).exists()));
    assert_eq!(out.path().join(running).exists(), cfg!(target_os = "linux"));
    assert!(Report::open(out.path()).host("live_bytes") > 3 << 20);
}
