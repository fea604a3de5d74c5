//! Passes on the signals that were sent to this process alone.
//!
//! The program stays in our process group, so that it can use the terminal. Ctrl-C and a `kill` of
//! the group therefore reach it already, and a second copy would make many servers quit at once.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, pid_t};
use signal_hook::iterator::Signals;

use crate::arguments::Verb;
use crate::files;
use crate::journal::Journal;

const RELAYED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

pub struct Relay {
    caught: Vec<c_int>,
    signals: Signals,
}

impl Relay {
    /// A signal that is ignored, as under `nohup`, stays so, and the program inherits that.
    pub fn start() -> io::Result<Self> {
        let caught: Vec<_> = RELAYED.into_iter().filter(|&it| !is_ignored(it)).collect();
        let signals = Signals::new(caught.iter().chain(&[SIGCHLD]))?;
        Ok(Self { caught, signals })
    }

    pub fn run(
        &mut self,
        cargo: &mut Command,
        verb: Verb,
        journal: &Journal,
    ) -> io::Result<ExitStatus> {
        if let Some(early) = self.signals.pending().find(|&it| it != SIGCHLD) {
            return Ok(ExitStatus::from_raw(early));
        }
        let mut witness = Witness::start();
        let child = cargo.spawn();
        let mut child = child.map_err(files::cannot("run", cargo.get_program()))?;
        let (mut status, mut program_is_done) = (None, false);
        while !program_is_done {
            let arrived = match status {
                None => self.signals.wait(),
                Some(_) => self.signals.pending(),
            };
            for signal in arrived.filter(|&it| it != SIGCHLD) {
                if mem::replace(&mut witness, Witness::start()).saw(signal) {
                    continue;
                }
                // `cargo run` turns into the program. A test is a child of cargo's, and cargo
                // would die of a request for a dump.
                let is_for_cargo = verb == Verb::Run || !matches!(signal, SIGUSR1 | SIGUSR2);
                let cargo = (status.is_none() && is_for_cargo).then_some(child.id() as pid_t);
                let tests = running_tests(verb, journal);
                cargo
                    .into_iter()
                    .chain(tests)
                    .for_each(|pid| send(pid, signal));
            }
            status = child.try_wait()?;
            // Cargo dies of a signal at once, while the test is still writing its profile.
            program_is_done = status.is_some_and(|status| {
                status.signal().is_none() || running_tests(verb, journal).is_empty()
            });
            if status.is_some() && !program_is_done {
                thread::sleep(Duration::from_millis(20));
            }
        }
        child.wait()
    }

    /// Lets signals end this process again.
    pub fn stop(self) {
        drop(self.signals);
        for signal in self.caught {
            // SAFETY: the default action is valid for each of these, and no handler is needed now.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
    }
}

/// An idle process in our group. It dies of a signal only if that was sent to the whole group.
struct Witness(Option<Child>);

impl Witness {
    fn start() -> Self {
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped());
        Self(cat.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }

    /// Waiting closes its input. It then ends by itself, unless a signal is pending.
    fn saw(self, signal: c_int) -> bool {
        let status = self.0.and_then(|mut cat| cat.wait().ok());
        status.is_some_and(|status| status.signal() == Some(signal))
    }
}

/// The test binaries that have not written their profiles. The check of the group keeps a process
/// that has since got the same id out of it.
fn running_tests(verb: Verb, journal: &Journal) -> Vec<pid_t> {
    if verb == Verb::Run {
        return Vec::new();
    }
    let runs = journal.runs();
    let (tests, _) = crate::ending::split(verb, &runs);
    let unfinished = tests.into_iter().filter(|run| run.profile.is_none());
    unfinished
        .map(|run| run.pid as pid_t)
        // SAFETY: neither call has an effect.
        .filter(|&pid| pid > 0 && unsafe { libc::getpgid(pid) == libc::getpgrp() })
        .filter(|&pid| !is_zombie(pid))
        .collect()
}

/// In a container, nothing may ever collect an orphan that has died.
fn is_zombie(pid: pid_t) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
    status.is_ok_and(|status| status.contains("State:\tZ"))
}

fn send(pid: pid_t, signal: c_int) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(pid, signal) };
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Returns the shell's status for the signal where a process cannot die of it, as for process 1.
pub fn die_of(signal: c_int) -> ExitCode {
    // A core file of this process would replace the program's.
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the limit is a valid value, and nothing is left to do in this process.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
