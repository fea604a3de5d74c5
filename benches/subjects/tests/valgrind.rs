//! memprof's totals against those of valgrind's DHAT, which watches the unprofiled program.
//!
//! DHAT also sees what libc allocates for itself, which no Rust allocator is asked for. In these
//! programs that is one call before `main`: std finds the main thread's stack with
//! `pthread_getattr_np`. Those blocks are left out by their stack, and the rest must be equal.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;
use test_support::{profiled, require, run};

const SCALE: &str = "1";

#[derive(Debug, Default, PartialEq)]
struct Totals {
    allocations: u64,
    allocated_bytes: u64,
    peak_bytes: u64,
}

#[test]
fn json_equals_dhat() {
    compare("json");
}

#[test]
fn regex_equals_dhat() {
    compare("regex");
}

#[test]
fn hold_equals_dhat() {
    compare("hold");
}

fn compare(workload: &str) {
    let Some(valgrind) = require("valgrind") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let (dhat, start_up) = under_dhat(&valgrind, workload, folder.path());
    println!("{workload}: DHAT saw {dhat:?}, and libc's start-up {start_up:?}");
    assert!(
        dhat.allocations > 100_000 && dhat.peak_bytes > 0,
        "{dhat:?}"
    );
    assert!(start_up.allocations < 20, "{start_up:?}");
    assert_eq!(under_memprof(workload, folder.path()), dhat);
}

/// The program's totals, and those of libc's start-up.
fn under_dhat(valgrind: &Path, workload: &str, folder: &Path) -> (Totals, Totals) {
    stdout_of(
        Command::new(valgrind)
            .current_dir(folder)
            .args([
                "--tool=dhat",
                "--num-callers=12",
                "--dhat-out-file=dhat.json",
            ])
            .args([env!("CARGO_BIN_EXE_subject-bare"), workload, SCALE]),
    );
    let dhat: Value = serde_json::from_slice(&fs::read(folder.join("dhat.json")).unwrap()).unwrap();
    let frame_name = |frame| dhat["ftbl"][number(frame) as usize].as_str().unwrap();

    let (mut program, mut start_up) = (Totals::default(), Totals::default());
    for site in dhat["pps"].as_array().unwrap() {
        let mut frames = site["fs"].as_array().unwrap().iter().map(frame_name);
        let is_start_up = frames.any(|name| name.contains("pthread_getattr_np"));
        let totals = if is_start_up {
            &mut start_up
        } else {
            &mut program
        };
        totals.allocations += number(&site["tbk"]);
        totals.allocated_bytes += number(&site["tb"]);
        totals.peak_bytes += number(&site["gb"]);
    }
    (program, start_up)
}

fn under_memprof(workload: &str, folder: &Path) -> Totals {
    stdout_of(profiled(env!("CARGO_BIN_EXE_subject-prof"), folder).args([workload, SCALE]));
    let profile = folder.join("latest/profile.memprof");
    let json = stdout_of(Command::new(env!("CARGO_BIN_EXE_profile-json")).arg(profile));
    let report: Value = serde_json::from_slice(&json).unwrap();
    let host = &report["domains"][0];
    Totals {
        allocations: number(&host["allocations"]),
        allocated_bytes: number(&host["allocated_bytes"]),
        peak_bytes: number(&host["peak_bytes"]),
    }
}

fn stdout_of(command: &mut Command) -> Vec<u8> {
    let output = run(command);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {stderr}");
    output.stdout
}

fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("{value} is not a count"))
}
