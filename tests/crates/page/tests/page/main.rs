//! Runs small programs, and uses the `report.html` that each leaves in headless Chromium.
#![cfg(unix)]

mod browser;
mod honesty;
mod reader;
mod using;

use test_support::{Program, Run};

fn run(arguments: &[&str], mode: &str) -> Run {
    let program = Program::new(env!("CARGO_BIN_EXE_photo-server"));
    program.args(arguments).mode(mode).run().succeeded()
}

#[test]
fn the_page_at_exit_is_the_page_of_the_saved_profile() {
    let run = run(&["crowd"], "exact");
    let written = std::fs::read_to_string(run.file("report.html")).unwrap();
    assert!(run.report().profile.report_html().unwrap() == written);
    assert!(written.contains("Copyright (c) 2022 Leon Sorokin"));
}
