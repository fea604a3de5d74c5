//! Runs the programs, and checks what they print and leave behind.

mod endings;
mod known;
mod stacks;

use std::path::PathBuf;
use std::process::Output;

use memprof::{Metric, Profile, View};
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_program");

struct Run {
    out: TempDir,
    output: Output,
}

fn run(arguments: &[&str], settings: &[(&str, &str)]) -> Run {
    let out = TempDir::new().unwrap();
    let mut command = test_support::profiled(PROGRAM, out.path());
    let output = test_support::run(command.args(arguments).envs(settings.iter().copied()));
    Run { out, output }
}

fn json(profile: &Profile) -> Value {
    serde_json::from_str(&profile.report_json().unwrap()).unwrap()
}

impl Run {
    fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    fn folder(&self) -> PathBuf {
        self.out.path().join("latest")
    }

    fn profile(&self) -> Profile {
        Profile::open(self.folder()).unwrap_or_else(|error| panic!("{error}\n{}", self.stderr()))
    }

    fn folded(&self, view: &View) -> Vec<(String, u64)> {
        let mut text = Vec::new();
        self.profile().write_folded(view, &mut text).unwrap();
        let line = |line: &str| {
            line.rsplit_once(' ')
                .map(|(stack, count)| (stack.to_owned(), count.parse().unwrap()))
        };
        String::from_utf8(text)
            .unwrap()
            .lines()
            .map(|text| line(text).unwrap())
            .collect()
    }

    /// The sum of `metric` over the stacks that name every one of `functions`.
    fn under(&self, metric: Metric, functions: &[&str]) -> u64 {
        let folded = self.folded(&View::new().metric(metric));
        let named = folded
            .iter()
            .filter(|(stack, _)| functions.iter().all(|function| stack.contains(function)));
        named.map(|(_, count)| count).sum()
    }
}
