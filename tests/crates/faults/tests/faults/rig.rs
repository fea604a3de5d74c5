//! Runs a program again and again, and reads what it leaves.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use memprof::{Metric, Profile, View};
use serde_json::Value;
use tempfile::TempDir;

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
pub fn each_run(arguments: &[&str], status: i32, check: impl Fn(&Run)) {
    each_attempt(|attempt| check(&attempt.run(&program(), arguments, status)));
}

/// Calls `attempt` as often as is asked for, in each mode.
pub fn each_attempt(attempt: impl Fn(Attempt)) {
    let runs = env::var("FAULT_RUNS").map_or(1, |runs| runs.parse().expect("a number"));
    for mode in ["exact", "sampled"] {
        for number in 1..=runs {
            println!("{mode}, run {number}");
            attempt(Attempt::new(mode));
        }
    }
}

/// A run that is yet to start.
pub struct Attempt {
    mode: &'static str,
    /// Its working directory. The runs' folders go to `out` in it, which is given as relative.
    pub here: TempDir,
}

impl Attempt {
    pub fn new(mode: &'static str) -> Self {
        let here = scratch();
        Self { mode, here }
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = test_support::profiled(program, "out".as_ref());
        command
            .current_dir(self.here.path())
            .env("MEMPROF_MODE", self.mode)
            .env("MEMPROF_SAMPLE_BYTES", SAMPLE_BYTES.to_string());
        command
    }

    pub fn run(self, program: &Path, arguments: &[&str], status: i32) -> Run {
        let mut command = self.command(program);
        self.run_command(command.args(arguments), status)
    }

    pub fn run_command(self, command: &mut Command, status: i32) -> Run {
        let child = test_support::spawn(command);
        let pid = child.id();
        let Output {
            status: ended,
            stdout,
            stderr,
        } = test_support::wait(child);
        let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(ended.code(), Some(status), "{ended}\n{stdout}\n{stderr}");
        Run {
            attempt: self,
            pid,
            stdout,
            stderr,
        }
    }
}

/// A run that has ended.
pub struct Run {
    attempt: Attempt,
    pub pid: u32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn path(&self, name: &str) -> PathBuf {
        self.attempt.here.path().join(name)
    }

    /// The folders of all the processes, sorted by name.
    pub fn folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("out")).expect(&self.stderr);
        let paths = entries.map(|entry| entry.unwrap().path());
        let mut folders: Vec<_> = paths.filter(|it| it.is_dir() && !it.is_symlink()).collect();
        folders.sort();
        folders
    }

    pub fn folder_of(&self, pid: u32) -> PathBuf {
        let is_its = |folder: &PathBuf| folder.to_str().unwrap().ends_with(&format!("-{pid}"));
        self.folders().into_iter().find(is_its).expect(&self.stderr)
    }

    /// The profile at exit, which has passed no limit.
    pub fn profile(&self) -> Checked {
        self.open(&self.folder_of(self.pid), &[])
    }

    /// A profile that has passed no limit but those `allowed`.
    pub fn open(&self, path: &Path, allowed: &[&str]) -> Checked {
        let profile = Profile::open(path).unwrap_or_else(|why| panic!("{why}\n{}", self.stderr));
        let checked = Checked::new(profile, allowed);
        assert_eq!(checked.report["mode"], self.attempt.mode);
        checked
    }
}

/// A profile whose figures agree with each other.
pub struct Checked {
    pub profile: Profile,
    pub report: Value,
}

impl Checked {
    pub fn new(profile: Profile, allowed: &[&str]) -> Self {
        let report = serde_json::from_str(&profile.report_json().unwrap()).unwrap();
        let it = Self { profile, report };
        assert!(it.host("live_bytes") <= it.host("peak_bytes"));
        for limit in it.limits() {
            assert!(allowed.contains(&limit), "{}", it.report["limits"]);
        }
        if it.is_exact() {
            assert_eq!(it.sum(Metric::Live, &[]), it.host("live_bytes"));
            assert_eq!(it.sum(Metric::Peak, &[]), it.host("peak_bytes"));
        }
        it
    }

    pub fn is_exact(&self) -> bool {
        self.report["mode"] == "exact"
    }

    pub fn host(&self, figure: &str) -> u64 {
        self.report["domains"][0][figure].as_u64().unwrap()
    }

    pub fn limits(&self) -> Vec<&str> {
        let limits = self.report["limits"].as_array().unwrap().iter();
        limits.map(|it| it["kind"].as_str().unwrap()).collect()
    }

    fn folded(&self, metric: Metric) -> String {
        let (view, mut text) = (View::new().metric(metric), Vec::new());
        self.profile.write_folded(&view, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    /// The sum of `metric` over the stacks that name all of `functions`, in that order.
    pub fn sum(&self, metric: Metric, functions: &[&str]) -> u64 {
        let value = |line: &str| {
            let (stack, value) = line.rsplit_once(' ').unwrap();
            let mut rest = functions.iter();
            rest.try_fold(stack, |stack, name| Some(stack.split_once(name)?.1))?;
            Some(value.parse::<u64>().unwrap())
        };
        self.folded(metric).lines().filter_map(value).sum()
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
            self.folded(metric)
        );
    }

    /// Asserts what `endings::plain` leaves.
    #[track_caller]
    pub fn assert_plain(&self) {
        self.assert_bytes(Metric::Live, &["endings::plain", "endings::held"], 1 << 20);
        assert!(self.host("live_bytes") >= 1 << 20);
    }
}
