//! Runs small programs, and uses the `report.html` that each leaves in headless Chromium.
#![cfg(unix)]

mod browser;
mod honesty;
mod reader;
mod using;

use std::path::PathBuf;

use tempfile::TempDir;

/// The folder of runs, and what the program printed.
struct Run(TempDir, Vec<u8>);

impl Run {
    fn new(arguments: &[&str], mode: &str) -> Self {
        let out = tempfile::tempdir().unwrap();
        let mut command = test_support::profiled(env!("CARGO_BIN_EXE_photo-server"), out.path());
        let output = test_support::run(command.args(arguments).env("MEMPROF_MODE", mode));
        assert!(output.status.success(), "{output:?}");
        Self(out, output.stdout)
    }

    fn page(&self) -> PathBuf {
        self.0.path().join("latest/report.html")
    }
}

#[test]
fn the_page_at_exit_is_the_page_of_the_saved_profile() {
    let run = Run::new(&["crowd"], "exact");
    let written = std::fs::read_to_string(run.page()).unwrap();
    let profile = memprof::Profile::open(run.0.path()).unwrap();
    assert!(profile.report_html().unwrap() == written);
    assert!(written.contains("Copyright (c) 2022 Leon Sorokin"));
}
