//! Runs a hunt and its twin.
//!
//! By default a hunt runs once, with an ending that follows from its command line. `HUNT_RUNS=N`
//! makes that N runs, which take the endings in turn.

use std::{env, thread};

use serde_json::Value;
use test_support::{Program, Report, Run, Settings};

pub const MIB: u64 = 1 << 20;
pub const ENDINGS: [&str; 4] = ["return", "exit", "term", "idle"];
/// The hunts that compute for much of their time. Side by side they would starve each other.
const BUSY: [&str; 1] = ["map_no_shrink"];

/// A program's name and its arguments, as in `arena_drop 16`, with memprof's settings. After
/// `+malloc`, it is built with `track_malloc!`.
pub struct Hunt<'a>(pub &'a str, pub Settings<'a>);

impl Hunt<'_> {
    /// One run. `form` is `flawed` or `mended`.
    pub fn run(&self, form: &str, ending: &str) -> Run {
        let (path, line) = match self.0.strip_prefix("+malloc ") {
            Some(line) => (env!("CARGO_BIN_EXE_hunt-with-malloc"), line),
            None => (env!("CARGO_BIN_EXE_hunt"), self.0),
        };
        let mut words = line.split(' ');
        let program = Program::new(path).cgroup(1 << 40, 0);
        let program = program.args(words.next()).args([form, ending]).args(words);
        let run = program.envs(self.1).run();
        match ending {
            "term" => run.died_of(libc::SIGTERM),
            _ => run.succeeded(),
        }
    }

    /// Asserts the kind of the first finding, and gives it to `check`. A failure shows the report.
    pub fn finds(&self, kind: &str, check: impl Fn(&Value, &Report) + Sync) -> &Self {
        self.each_run("flawed", |report| {
            assert_eq!(report["findings"][0]["kind"], kind);
            check(&report["findings"][0], report);
        })
    }

    /// Asserts that the twin has no finding.
    pub fn is_mended(&self) -> &Self {
        self.each_run("mended", |it| assert!(it["findings"][0].is_null()))
    }

    /// Most hunts sleep for most of their time, so the runs of one round of endings go side by side.
    pub fn each_run(&self, form: &str, check: impl Fn(&Report) + Sync) -> &Self {
        let runs = env::var("HUNT_RUNS").map_or(1, |it| it.parse().unwrap());
        let first = self.0.bytes().chain(form.bytes()).map(usize::from).sum();
        let endings = Vec::from_iter(ENDINGS.iter().cycle().skip(first).take(runs));
        let run = |ending: &str| {
            let report = self.run(form, ending).report();
            let text = report.text();
            let findings = text.split("\n\n").take(2).collect::<Vec<_>>().join("\n");
            println!("hunt {} {form} {ending}\n{findings}\n", self.0);
            check(&report);
        };
        let at_once = if BUSY.contains(&self.0) {
            1
        } else {
            ENDINGS.len()
        };
        for round in endings.chunks(at_once) {
            thread::scope(|scope| round.iter().for_each(|it| _ = scope.spawn(|| run(it))));
        }
        self
    }
}

/// Asserts that a figure is within `percent` of the truth.
#[track_caller]
pub fn assert_near(figure: &Value, truth: u64, percent: u64) {
    let figure = figure.as_u64().expect("a figure");
    let is_near = figure.abs_diff(truth) <= truth * percent / 100;
    assert!(is_near, "{figure} is not within {percent}% of {truth}");
}
