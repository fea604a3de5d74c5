//! Runs a program in each variant, again and again, and checks that its figures agree.

use std::env;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memprof::{Metric, View};
use tempfile::TempDir;
use test_support::{Program, Report, Run, Settings};

const HOLDERS: (&str, &str) = ("MEMPROF_HOLDERS", "on");
/// Every fault program runs with each of these.
const VARIANTS: &[Settings] = &[
    &[("MEMPROF_MODE", "exact")],
    &[("MEMPROF_MODE", "sampled")],
    &[("MEMPROF_MODE", "exact"), HOLDERS],
];

/// Small, so that `sampled` takes its slow path often and its estimates are close.
const SAMPLE_BYTES: u64 = 1024;

/// The build of the fault programs that is tested.
pub fn program() -> PathBuf {
    env::var_os("FAULT_PROGRAM").map_or(env!("CARGO_BIN_EXE_fault").into(), PathBuf::from)
}

/// A new folder, on the file system of the build.
pub fn scratch() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Calls `check` for each run of `arguments`, once it has ended with `status`.
pub fn each_run(arguments: &[&str], status: i32, check: impl Fn(&Faulted)) {
    each_attempt(|attempt| check(&attempt.run(&program(), arguments, status)));
}

/// Calls `attempt` as often as is asked for, in each variant.
pub fn each_attempt(attempt: impl Fn(Attempt)) {
    let runs = env::var("FAULT_RUNS").map_or(1, |runs| runs.parse().expect("a number"));
    let extra = env::var("FAULT_SETTINGS").unwrap_or_default();
    let split = |setting| str::split_once(setting, '=').expect("NAME=VALUE");
    let extra: Vec<_> = extra.split_whitespace().map(split).collect();
    for variant in VARIANTS {
        let settings = [variant, &extra[..]].concat();
        for number in 1..=runs {
            println!("{settings:?}, run {number}");
            attempt(Attempt::new(&settings));
        }
    }
}

/// A run that is yet to start.
pub struct Attempt<'a> {
    settings: Vec<(&'a str, &'a str)>,
    /// Its working directory.
    pub here: TempDir,
}

impl<'a> Attempt<'a> {
    pub fn new(settings: Settings<'a>) -> Self {
        let (settings, here) = (settings.to_vec(), scratch());
        Self { settings, here }
    }

    pub fn has_holders(&self) -> bool {
        self.settings.contains(&HOLDERS) && self.settings.contains(&("MEMPROF_MODE", "exact"))
    }

    pub fn env(mut self, name: &'a str, value: &'a str) -> Self {
        self.settings.push((name, value));
        self
    }

    #[track_caller]
    pub fn run(self, program: &Path, arguments: &[&str], status: i32) -> Faulted {
        let mut settings = self.settings.iter();
        let mode = settings
            .rfind(|it| it.0 == "MEMPROF_MODE")
            .unwrap()
            .1
            .into();
        let program = Program::within(self.here, program)
            .args(arguments)
            // Relative, since some programs change their directory.
            .env("MEMPROF_OUT", "out")
            // The usual wait, since some reports have to give up.
            .env("MEMPROF_SIGNAL_WAIT", "")
            .env("MEMPROF_SAMPLE_BYTES", SAMPLE_BYTES.to_string());
        let run = program.envs(&self.settings).run().exited(status);
        Faulted { run, mode }
    }
}

/// A run whose profiles are checked as they are opened.
pub struct Faulted {
    run: Run,
    mode: String,
}

impl Deref for Faulted {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl Faulted {
    /// The profile at exit, which has passed no limit.
    pub fn profile(&self) -> Checked {
        self.open(&self.folder_of(self.pid), &[])
    }

    /// A profile that has passed no limit but those `allowed`.
    pub fn open(&self, path: &Path, allowed: &[&str]) -> Checked {
        let report = self.run.open(path);
        assert_eq!(report["mode"], self.mode);
        Checked::new(report, allowed)
    }
}

/// A report whose figures agree with each other.
pub struct Checked {
    pub report: Report,
}

impl Deref for Checked {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.report
    }
}

impl Checked {
    pub fn new(report: Report, allowed: &[&str]) -> Self {
        let it = Self { report };
        assert!(it.host("live_bytes") <= it.host("peak_bytes"));
        for limit in it.limits() {
            assert!(allowed.contains(&limit), "{}", it["limits"]);
        }
        if it.is_exact() {
            assert_eq!(it.sum(Metric::Live, &[]), it.host("live_bytes"));
            assert_eq!(it.sum(Metric::Peak, &[]), it.host("peak_bytes"));
        }
        it
    }

    /// Like [`Report::sum`], for the host alone: the program may be built to track C's memory too.
    pub fn sum(&self, metric: Metric, functions: &[&str]) -> u64 {
        let view = View::new().domain("host").metric(metric);
        self.report.sum_in(&view, functions)
    }

    fn is_exact(&self) -> bool {
        self["mode"] == "exact"
    }

    /// Asserts the bytes of the stacks that name `functions`: to the byte in `exact`, and within
    /// seven standard errors in `sampled`.
    #[track_caller]
    pub fn assert_bytes(&self, metric: Metric, functions: &[&str], expected: u64) {
        let found = self.sum(metric, functions);
        let error = 7 * (expected * SAMPLE_BYTES).isqrt();
        assert!(
            found.abs_diff(expected) <= if self.is_exact() { 0 } else { error },
            "{metric:?} under {functions:?} is {found}, not {expected}:\n{:.6000}",
            format!("{:#?}", self.folded(&View::new().metric(metric)))
        );
    }

    /// Asserts what `endings::plain` leaves.
    #[track_caller]
    pub fn assert_plain(&self) {
        self.assert_bytes(Metric::Live, &["endings::plain", "endings::held"], 1 << 20);
        assert!(self.host("live_bytes") >= 1 << 20);
    }
}
