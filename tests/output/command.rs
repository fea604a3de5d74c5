//! The command, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use crate::made_up::MadeUp;

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memprof"));
    command.current_dir(folder).args(line.split_whitespace());
    command
}

fn folder_with_sites(count: u32) -> tempfile::TempDir {
    let (folder, mut it) = (tempfile::tempdir().unwrap(), MadeUp::new());
    for line in 1..=count {
        it.held(&["app::main", &format!("app::load@{line}")], 4096);
    }
    it.save(&folder.path().join("profile.memprof"));
    folder
}

#[test]
fn each_subcommand_writes_to_stdout_or_a_file() {
    let folder = folder_with_sites(1);
    let cases = [
        ("report .", "4.00 KiB  100%  app::load (src/main.rs:1)"),
        ("report profile.memprof --json", "\"peak_bytes\": 4096"),
        (
            "flamegraph . --metric allocations --by thread",
            "<title>main (1 allocation, 100%)",
        ),
        ("histogram . --of sizes --domain host", "≤ 4 KiB"),
        (
            "export . --format folded --inverted",
            "host;app::load (src/main.rs:1);app::main 4096\n",
        ),
    ];
    for (line, expected) in cases {
        let printed = test_support::run(&mut command(folder.path(), line));
        assert!(
            String::from_utf8_lossy(&printed.stdout).contains(expected),
            "{line}: {printed:?}"
        );
        let written = test_support::run(&mut command(folder.path(), &format!("{line} -o result")));
        assert!(written.status.success() && written.stdout.is_empty() && written.stderr.is_empty());
        assert_eq!(
            fs::read(folder.path().join("result")).unwrap(),
            printed.stdout
        );
    }
}

#[test]
fn misuse_exits_with_2_and_spares_the_output_file() {
    let folder = folder_with_sites(1);
    fs::write(folder.path().join("kept"), "earlier").unwrap();
    let cases = [
        ("report missing", "missing: no such file"),
        ("report kept", "not a memprof profile"),
        ("flamegraph . --metric most", "possible values"),
        (
            "export . --format folded --domain gpu:9 -o kept",
            "no domain `gpu:9`",
        ),
        ("report . -o no/folder", "cannot write \"no/folder\""),
        ("symbolize . --binary kept -o kept", "not an executable"),
    ];
    for (line, expected) in cases {
        let Output { status, stderr, .. } = test_support::run(&mut command(folder.path(), line));
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(
            status.code() == Some(2) && stderr.contains(expected),
            "{line}: {stderr}"
        );
    }
    assert_eq!(fs::read(folder.path().join("kept")).unwrap(), b"earlier");
}

#[test]
fn a_closed_pipe_is_no_error() {
    // More output than a pipe holds, so that a write must meet the closed end.
    let folder = folder_with_sites(5000);
    for line in ["report . --json", "export . --format folded"] {
        let mut child = test_support::spawn(&mut command(folder.path(), line));
        drop(child.stdout.take());
        let output = test_support::wait(child);
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}
