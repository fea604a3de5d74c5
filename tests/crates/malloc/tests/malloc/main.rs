//! `track_malloc!` and the resident set, against known sizes, models and valgrind.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod blocks;
mod mappings;
mod resident;

use std::path::{Path, PathBuf};
use std::process::Command;

use memprof::{Metric, View};
use test_support::{Program, Report, require, row};

const MODES: [&str; 3] = ["exact", "sampled", "counters"];

fn mixed(name: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_mixed")).arg(name)
}

fn total(report: &Report, domain: &str, figure: &str) -> u64 {
    row(&report["domains"], "name", domain)[figure]
        .as_u64()
        .unwrap()
}

/// The live bytes of the domain's stacks that pass through a function with this text in its name.
fn live(report: &Report, domain: &str, function: &str) -> u64 {
    let stacks = report.folded(&View::new().domain(domain).metric(Metric::Live));
    let through = stacks.iter().filter(|(stack, _)| stack.contains(function));
    through.map(|(_, bytes)| bytes).sum()
}

/// Builds a shared library from a file in `c/`. `None` if there is no such compiler.
fn library(compiler: &str, source: &str, name: &str, options: &[&str]) -> Option<PathBuf> {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut command = Command::new(require(compiler)?);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("c").join(source));
    command.args(["-shared", "-fPIC", "-g", "-O1", "-fno-builtin"]);
    let output = test_support::run(command.args(options).arg("-o").arg(&built));
    assert!(output.status.success(), "{output:?}");
    Some(built)
}
