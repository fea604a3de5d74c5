//! Runs small programs, and uses the `report.html` that each leaves in headless Chromium.
#![cfg(unix)]

mod browser;
mod honesty;
mod library;
mod reader;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod store;
mod using;
mod views;

use reader::Reader;
use test_support::{Program, Run};

fn run(arguments: &[&str], mode: &str) -> Run {
    let program = Program::new(env!("CARGO_BIN_EXE_photo-server"));
    program.args(arguments).mode(mode).run().succeeded()
}

fn run_store(arguments: &[&str], mode: &str) -> Run {
    let program = Program::new(env!("CARGO_BIN_EXE_photo-store"));
    program.args(arguments).mode(mode).run().succeeded()
}

/// Opens the page of a run, and at the end asserts that it has logged no error.
fn at_the_page_of(run: &Run, test: impl FnOnce(&mut Reader)) {
    let Some(mut page) = Reader::new() else {
        return;
    };
    page.open(&run.file("report.html"));
    test(&mut page);
    page.assert_quiet();
}

/// Profiles that between them have each mode, each kind of domain and each grouping.
fn varied_runs() -> Vec<Run> {
    let modes = ["sampled", "counters"].map(|mode| run(&[], mode));
    let others = ["names", "renderer", "balanced"].map(|name| run(&[name], "exact"));
    let stores = ["exact", "sampled"].map(|mode| run_store(&[], mode));
    modes.into_iter().chain(others).chain(stores).collect()
}

#[test]
fn the_page_at_exit_is_the_page_of_the_saved_profile() {
    let run = run(&["crowd"], "exact");
    let written = std::fs::read_to_string(run.file("report.html")).unwrap();
    assert!(run.report().profile.report_html().unwrap() == written);
    assert!(written.contains("Copyright (c) 2022 Leon Sorokin"));
}
