//! A program that is yet to start.

use std::ffi::OsStr;
use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Folder, Run, Running, profiled};

/// Environment variables and their values.
pub type Settings<'a> = &'a [(&'a str, &'a str)];

/// A program that will run in a new [`Folder`], with none of the tests' own settings.
pub struct Program {
    command: Command,
    folder: Folder,
}

impl Program {
    /// The executable at `path`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::within(TempDir::new().unwrap(), path)
    }

    /// The same, in a folder that the test has prepared.
    pub fn within(folder: TempDir, path: impl AsRef<Path>) -> Self {
        let folder = Folder(folder);
        let mut command = profiled(path, &folder.out());
        command.current_dir(folder.path(""));
        command.env("RUST_BACKTRACE", "0");
        // A busy machine must not make a report give up.
        command.env("MEMPROF_SIGNAL_WAIT", "1h");
        #[cfg(unix)]
        crate::unix::start_afresh(&mut command);
        Self { command, folder }
    }

    /// Changes the command in any other way.
    pub fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.with(|it| it.arg(argument))
    }

    /// Adds arguments.
    pub fn args(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.with(|it| it.args(arguments))
    }

    /// Sets an environment variable. For memprof, an empty one is unset.
    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.with(|it| it.env(name, value))
    }

    /// Sets several.
    pub fn envs(self, settings: Settings) -> Self {
        self.with(|it| it.envs(settings.iter().copied()))
    }

    /// Sets `MEMPROF_MODE`.
    pub fn mode(self, mode: &str) -> Self {
        self.env("MEMPROF_MODE", mode)
    }

    /// Makes its folder a made-up cgroup, so that the machine's own load plays no part.
    pub fn cgroup(self, limit_bytes: u64, used_bytes: u64) -> Self {
        for (file, bytes) in [("memory.max", limit_bytes), ("memory.current", used_bytes)] {
            fs::write(self.path(file), format!("{bytes}\n")).unwrap();
        }
        let cgroup = self.path("");
        self.env("MEMPROF_CGROUP", cgroup)
    }

    /// Starts it, with its input open.
    pub fn start(self) -> Running {
        let Self {
            mut command,
            folder,
        } = self;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = command.spawn();
        Running::new(
            child.unwrap_or_else(|why| panic!("cannot start {command:?}: {why}")),
            folder,
        )
    }

    /// Runs it to its end, whatever its status.
    pub fn run(self) -> Run {
        self.start().end()
    }
}

impl Deref for Program {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}
