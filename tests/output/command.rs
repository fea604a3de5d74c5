//! The command, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use crate::made_up::MadeUp;

pub fn command(folder: &Path, line: &str) -> Command {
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
        ("report . --html", "<!doctype html>"),
        ("histogram . --of sizes --domain host", "≤ 4 KiB"),
        (
            "export . --format folded --inverted",
            "host;app::load (src/main.rs:1);app::main 4096\n",
        ),
        ("export . --format dhat", "\"tb\":4096"),
        ("export . --format perfetto", "\"name\":\"host totals\""),
        ("diff . .", "4.00 KiB  4.00 KiB  live bytes"),
        ("diff . . --json", "\"change\": 0"),
        ("diff . . --flamegraph", "<title>host (4.00 KiB in both)"),
        ("check . --max-peak 4k", "passed: 1 limit"),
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
        ("report . --threshold growht=1", "growht"),
        (
            "diff . kept -o kept",
            "kept: the file is not a memprof profile",
        ),
        (
            "export . --format pprof --domain gpu:9 -o kept",
            "no domain",
        ),
        (
            "export . --format perfetto --metric allocated -o kept",
            "over time",
        ),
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
    for line in [
        "report . --json",
        "export . --format folded",
        "export . --format dhat",
        "diff . . --flamegraph",
    ] {
        let mut child = test_support::spawn(&mut command(folder.path(), line));
        drop(child.stdout.take());
        let output = test_support::wait(child);
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}

#[test]
fn every_example_in_the_help_is_a_valid_command() {
    let folder = tempfile::tempdir().unwrap();
    let subcommands = "report flamegraph histogram export diff check symbolize".split(' ');
    for subcommand in subcommands.chain([""]) {
        let help = test_support::run(&mut command(folder.path(), &format!("{subcommand} --help")));
        let help = String::from_utf8(help.stdout).unwrap();
        for example in help.split_once("Examples:\n").unwrap().1.lines() {
            let line = example.trim().strip_prefix("memprof ").unwrap();
            let line = line.split(['|', '&']).next().unwrap();
            // It gets past its arguments, as far as looking for the profile.
            let output = test_support::run(&mut command(folder.path(), line));
            assert!(
                output.stderr.ends_with(b"no such file or folder\n"),
                "{line}: {output:?}"
            );
        }
    }
}

/// `script` gives the command a terminal, and a pipe that stays empty makes its work long.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_shown_progress_and_no_binary() {
    use std::io::{BufRead, BufReader, Read};

    let Some(script) = test_support::require("script") else {
        return;
    };
    let folder = folder_with_sites(1);
    let on_terminal = |line: &str| {
        let mut command = Command::new(&script);
        command
            .current_dir(&folder)
            .env("COMMAND", env!("CARGO_BIN_EXE_memprof"));
        test_support::spawn(command.args(["--quiet", "--command", line, "/dev/null"]))
    };
    let refusal = test_support::wait(on_terminal("$COMMAND export . --format pprof"));
    assert!(String::from_utf8_lossy(&refusal.stdout).contains("not text; give -o FILE"));

    let mut child = on_terminal("mkfifo slow && timeout --foreground 200 $COMMAND report slow");
    let mut terminal = BufReader::new(child.stdout.take().unwrap());
    let mut shown = Vec::new();
    terminal.read_until(b',', &mut shown).unwrap();
    assert_eq!(
        String::from_utf8_lossy(&shown),
        "\rmemprof: reading the profile,"
    );
    let profile = fs::read(folder.path().join("profile.memprof")).unwrap();
    fs::write(folder.path().join("slow"), profile).unwrap();
    let mut rest = String::new();
    terminal.read_to_string(&mut rest).unwrap();
    assert!(
        rest.contains("   \rapp (pid 7)"),
        "the line is wiped first: {rest:?}"
    );
    assert!(test_support::wait(child).status.success());
}

#[test]
fn the_profile_that_is_read_is_never_overwritten() {
    let folder = folder_with_sites(1);
    let path = |name| folder.path().join(name);
    let before = fs::read(path("profile.memprof")).unwrap();
    fs::hard_link(path("profile.memprof"), path("linked")).unwrap();
    fs::write(path("other"), &before).unwrap();
    for line in [
        "report .",
        "flamegraph profile.memprof",
        "histogram .",
        "export . --format pprof",
        "diff . other",
        "diff other .",
        "check . --max-peak 1",
        "check other --baseline .",
    ] {
        for output in ["./profile.memprof", "linked"] {
            let run =
                test_support::run(&mut command(folder.path(), &format!("{line} -o {output}")));
            let why = String::from_utf8_lossy(&run.stderr);
            assert_eq!(run.status.code(), Some(2), "{line}");
            assert!(why.contains("would overwrite"), "{line}: {why}");
        }
    }
    assert_eq!(fs::read(path("profile.memprof")).unwrap(), before);
}

#[test]
fn json_escapes_what_could_steer_a_terminal() {
    const NAME: &str = "a\u{9b}2J\u{202e}b\u{7f}";
    let (folder, mut it) = (tempfile::tempdir().unwrap(), MadeUp::new());
    it.domain(NAME);
    it.held(&[format!("app::{NAME}")], 1);
    it.save(&folder.path().join("profile.memprof"));
    for (line, pointer) in [
        ("report . --json", "/domains/1/name"),
        ("diff . . --json", "/domains/1/name"),
        ("export . --format perfetto", "/traceEvents/4/args/name"),
    ] {
        let json = test_support::run(&mut command(folder.path(), line)).stdout;
        assert!(json.is_ascii() && !json.contains(&0x7f), "{line}");
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
        assert_eq!(json.pointer(pointer).unwrap(), NAME, "{line}");
    }
}

#[test]
fn diff_and_check_warn_of_an_unfair_comparison() {
    let (folder, mut it) = (folder_with_sites(1), MadeUp::new());
    it.held(&["app::main", "app::load"], 4096);
    it.recording.mode = memprof_runtime::raw::Mode::Sampled;
    (it.recording.sample_bytes, it.recording.since_ns) = (Some(1024), 5);
    it.save(&folder.path().join("other"));
    let printed = |line| {
        let run = test_support::run(&mut command(folder.path(), line));
        assert!(run.status.success(), "{line}");
        String::from_utf8(run.stdout).unwrap()
    };
    for line in [
        "diff . other",
        "diff . other --json",
        "check other --baseline .",
    ] {
        let text = printed(line);
        assert!(
            text.contains("different modes: exact, then sampled every 1.00 KiB"),
            "{text}"
        );
        assert!(text.contains("the start, then a reset"), "{text}");
        assert_eq!(
            text.contains("then without debug info"),
            line.starts_with("diff")
        );
    }
    for line in ["diff . .", "check . --baseline ."] {
        assert!(!printed(line).contains("warning"), "{line}");
    }
}
