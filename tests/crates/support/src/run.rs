//! A program while it runs, and once it has ended.

use std::io::{Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::Mutex;

use memprof::Profile;

use crate::{Folder, Report, wait};

/// A program that runs. It does not outlive its test.
pub struct Running {
    child: Owned,
    folder: Folder,
    /// What has been taken from its stderr so far.
    said: Mutex<Vec<u8>>,
}

/// Empty once the child has been waited for.
struct Owned(Option<Child>);

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

impl Running {
    pub(crate) fn new(child: Child, folder: Folder) -> Self {
        let (child, said) = (Owned(Some(child)), Mutex::default());
        Self {
            child,
            folder,
            said,
        }
    }

    fn child(&self) -> &Child {
        self.child.0.as_ref().unwrap()
    }

    fn child_mut(&mut self) -> &mut Child {
        self.child.0.as_mut().unwrap()
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child().id()
    }

    /// The next line of its output, or an empty one at the end. The rest is left for [`Self::end`].
    pub fn line(&mut self) -> String {
        let output = self.child_mut().stdout.as_mut().unwrap();
        let (mut line, mut byte) = (Vec::new(), [0]);
        loop {
            #[cfg(unix)]
            assert!(
                crate::unix::is_readable(output, crate::HANG),
                "the program hangs"
            );
            if output.read(&mut byte).unwrap() == 0 || byte == *b"\n" {
                return String::from_utf8(line).unwrap();
            }
            line.extend(byte);
        }
    }

    /// Waits until it prints the line `ready`.
    pub fn ready(mut self) -> Self {
        loop {
            match self.line().as_str() {
                "ready" => return self,
                "" => panic!("it was never ready: {}", self.end().stderr),
                _ => {}
            }
        }
    }

    /// Writes a line to its input.
    pub fn tell(&mut self, line: &str) {
        let input = self.child_mut().stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// How it ended, if it has by now.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child_mut().try_wait().unwrap()
    }

    /// Closes its input, and waits for it to end.
    pub fn end(mut self) -> Run {
        let mut child = self.child.0.take().unwrap();
        child.stdin = None;
        let (pid, output) = (child.id(), wait(child));
        let stderr = [self.said.into_inner().unwrap(), output.stderr].concat();
        Run {
            folder: self.folder,
            pid,
            status: output.status,
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }
}

#[cfg(unix)]
impl Running {
    /// All that it has written to stderr so far.
    pub fn stderr(&self) -> String {
        let mut said = self.said.lock().unwrap();
        crate::unix::read_waiting(self.child().stderr.as_ref().unwrap(), &mut said);
        String::from_utf8_lossy(&said).into()
    }

    /// Sends it a signal, unless [`Self::status`] has shown its end.
    pub fn signal(&self, signal: i32) {
        // SAFETY: the child is ours, and has not been waited for.
        assert_eq!(unsafe { libc::kill(self.pid() as _, signal) }, 0);
    }

    /// Sends it a signal, closes its input, and waits for it to end.
    pub fn end_with(self, signal: i32) -> Run {
        self.signal(signal);
        self.end()
    }
}

impl Deref for Running {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

/// A program that has ended.
pub struct Run {
    folder: Folder,
    /// Its process id.
    pub pid: u32,
    /// How it ended.
    pub status: ExitStatus,
    /// Its output, but for the lines that were read while it ran.
    pub stdout: String,
    /// All of its stderr, with memprof's summary.
    pub stderr: String,
}

impl Run {
    #[track_caller]
    fn ended_so(self, is_so: bool) -> Self {
        assert!(is_so, "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    /// Asserts its exit status.
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        let is_so = self.status.code() == Some(status);
        self.ended_so(is_so)
    }

    /// Asserts that its exit status is 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    /// Asserts that this signal killed it.
    #[cfg(unix)]
    #[track_caller]
    pub fn died_of(self, signal: i32) -> Self {
        let is_so = std::os::unix::process::ExitStatusExt::signal(&self.status) == Some(signal);
        self.ended_so(is_so)
    }

    /// The run's folder of this process or one of its children.
    #[track_caller]
    pub fn folder_of(&self, pid: u32) -> PathBuf {
        let is_its = |folder: &PathBuf| folder.to_str().unwrap().ends_with(&format!("-{pid}"));
        self.folders().into_iter().find(is_its).expect(&self.stderr)
    }

    /// The latest run's newest profile.
    #[track_caller]
    pub fn report(&self) -> Report {
        self.open(self.out())
    }

    /// Any other profile. A relative path starts at the working directory.
    #[track_caller]
    pub fn open(&self, path: impl AsRef<Path>) -> Report {
        match Profile::open(self.path(path)) {
            Ok(profile) => Report::new(profile),
            Err(why) => panic!("{why}\n{}", self.stderr),
        }
    }

    /// Runs the `memprof` command in the working directory, where `out` is the folder of runs.
    pub fn memprof(&self, line: &str) -> Run {
        let command = crate::Program::new(crate::memprof()).args(line.split_whitespace());
        command.with(|it| it.current_dir(self.path(""))).run()
    }
}

impl Deref for Run {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}
