//! Signals, kills and starves the programs, and checks how they end and what they leave behind.
#![cfg(target_os = "linux")]

mod dumps;
mod failures;
mod figures;
mod server;
mod signals;

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use memprof::Profile;
use serde_json::Value;
use tempfile::TempDir;
use test_support::{Program, Report, Run, Running, Settings, json, wait_until};

const SERVICE: &str = env!("CARGO_BIN_EXE_service");

fn start(arguments: &[&str], settings: Settings) -> Running {
    Program::new(SERVICE).args(arguments).envs(settings).start()
}

/// Asserts that the program came to its last line.
#[track_caller]
fn finished(run: Run) -> Run {
    assert!(run.stdout.ends_with("done\n"), "{}", run.stderr);
    run.succeeded()
}

/// Asserts that the signal ended the program before its last line.
#[track_caller]
fn killed(run: Run, signal: i32) -> Run {
    assert!(!run.stdout.contains("done"));
    run.died_of(signal)
}

/// The row of `rows` whose `key` ends with `name`.
fn row<'a>(rows: &'a Value, key: &str, name: &str) -> &'a Value {
    let mut all = rows.as_array().unwrap().iter();
    let found = all.find(|row| row[key].as_str().unwrap().ends_with(name));
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

/// Checks a profile of any of the programs: why it was taken, and that it shows their table.
fn check_profile(path: &Path, reason: &str, detail: Option<&str>) {
    let report = Report::open(path);
    assert_eq!(
        (report["reason"].as_str(), report["reason_detail"].as_str()),
        (Some(reason), detail)
    );
    assert_eq!(
        row(&report["sites"], "function", "hold_table")["allocated_bytes"],
        3 << 20
    );
}
