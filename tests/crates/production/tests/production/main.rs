//! Signals, kills and starves the programs, and checks how they end and what they leave behind.
#![cfg(target_os = "linux")]

mod dumps;
mod failures;
mod figures;
mod server;
mod signals;

use std::ffi::c_int;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use memprof::Profile;
use serde_json::Value;
use tempfile::TempDir;

const SERVICE: &str = env!("CARGO_BIN_EXE_service");

type Settings<'a> = &'a [(&'a str, &'a str)];

struct Running {
    out: TempDir,
    child: Option<Child>,
    input: Option<ChildStdin>,
}

struct Ended {
    out: TempDir,
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

fn start(arguments: &[&str], settings: Settings) -> Running {
    start_with(SERVICE, arguments, settings, |_| ())
}

/// `prepare` can change the command. The signals start at their defaults, whatever the tests' are.
fn start_with(
    program: impl AsRef<Path>,
    arguments: &[&str],
    settings: Settings,
    prepare: impl FnOnce(&mut Command),
) -> Running {
    let out = TempDir::new().unwrap();
    let mut command = test_support::profiled(program, out.path());
    command.args(arguments).env("RUST_BACKTRACE", "0");
    // A busy machine must not make a report give up.
    command
        .env("MEMPROF_SIGNAL_WAIT", "1h")
        .envs(settings.iter().copied());
    before_exec(&mut command, || {
        set_limit(libc::RLIMIT_CORE as _, 0);
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGUSR1] {
            set_action(signal, libc::SIG_DFL);
        }
    });
    prepare(&mut command);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    Running {
        out,
        input: child.stdin.take(),
        child: Some(child),
    }
}

fn before_exec(command: &mut Command, work: fn()) {
    let work = move || {
        work();
        Ok(())
    };
    // SAFETY: the callers only make system calls.
    unsafe { command.pre_exec(work) };
}

fn set_action(signal: c_int, action: libc::sighandler_t) {
    // SAFETY: the callers pass no handler.
    unsafe { libc::signal(signal, action) };
}

fn set_limit(resource: c_int, limit: u64) {
    let limit = libc::rlimit {
        rlim_cur: limit,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: the limit is readable.
    unsafe { libc::setrlimit(resource as _, &limit) };
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(
            began.elapsed() < Duration::from_secs(200),
            "waited in vain for {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The names in the run's folder, hidden ones too, in order.
fn files(out: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(out.path().join("latest"))
        .into_iter()
        .flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name != ".gitignore").collect();
    names.sort();
    names
}

fn json(profile: &Profile) -> Value {
    serde_json::from_str(&profile.report_json().unwrap()).unwrap()
}

/// The row of `rows` whose `key` ends with `name`.
fn row<'a>(rows: &'a Value, key: &str, name: &str) -> &'a Value {
    let mut all = rows.as_array().unwrap().iter();
    let found = all.find(|row| row[key].as_str().unwrap().ends_with(name));
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

/// Checks a profile of any of the programs: why it was taken, and that it shows their table.
fn check_profile(path: &Path, reason: &str, detail: Option<&str>) {
    let report = json(&Profile::open(path).unwrap());
    assert_eq!(
        (report["reason"].as_str(), report["reason_detail"].as_str()),
        (Some(reason), detail)
    );
    assert_eq!(
        row(&report["sites"], "function", "hold_table")["allocated_bytes"],
        3 << 20
    );
}

impl Running {
    fn pid(&self) -> libc::pid_t {
        self.child.as_ref().unwrap().id() as _
    }

    /// Reads no further than the line's end, so that the rest is left for [`Self::end`].
    fn line(&mut self) -> String {
        let output = self.child.as_mut().unwrap().stdout.as_mut().unwrap();
        let (mut line, mut byte) = (String::new(), [0]);
        while output.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
            line.push(byte[0].into());
        }
        line
    }

    fn ready(mut self) -> Self {
        while self.child.is_some() {
            match self.line().as_str() {
                "ready" => break,
                "" => panic!("it was never ready: {}", self.end().stderr),
                _ => {}
            }
        }
        self
    }

    fn signal(&self, signal: c_int) {
        // SAFETY: the child is ours, and has not been waited for.
        assert_eq!(unsafe { libc::kill(self.pid(), signal) }, 0);
    }

    fn go_on(&mut self) {
        _ = self.input.as_mut().unwrap().write_all(b"\n");
    }

    fn wait_for_file(&self, name: &str) {
        wait_until(name, || {
            files(&self.out).iter().any(|file| file.as_str() == name)
        });
    }

    /// Closes its input, and waits for it to end.
    fn end(mut self) -> Ended {
        self.input = None;
        let output = test_support::wait(self.child.take().unwrap());
        Ended {
            out: std::mem::replace(&mut self.out, TempDir::new().unwrap()),
            status: output.status,
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn end_with(self, signal: c_int) -> Ended {
        self.signal(signal);
        self.end()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

impl Ended {
    fn file(&self, name: &str) -> PathBuf {
        self.out.path().join("latest").join(name)
    }

    #[track_caller]
    fn died_of(&self, signal: c_int) {
        assert_eq!(
            self.status.signal(),
            Some(signal),
            "{}: {}",
            self.status,
            self.stderr
        );
        assert!(!self.stdout.contains("done"));
    }

    #[track_caller]
    fn succeeded(&self) {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        assert!(self.stdout.ends_with("done\n"));
    }
}
