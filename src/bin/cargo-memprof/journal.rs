//! The file in which each profiled process says that it started, and where it left its profile.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{fs, io};

pub use memprof::__command::Entry as Run;
use memprof::__command::JOURNAL_VARIABLE;

use crate::files;

/// Removes the file when dropped. A process that outlives it prints its own summary.
pub struct Journal(PathBuf);

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let name = files::digest((process::id(), std::time::SystemTime::now()));
        let path = folder.join(format!("journal-{name}"));
        files::write(&path, "")?;
        Ok(Self(path))
    }

    pub fn hand_to(&self, cargo: &mut Command) {
        cargo.env(JOURNAL_VARIABLE, &self.0);
    }

    /// The runs so far, in the order that they started.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for run in Run::all_in(&fs::read(&self.0).unwrap_or_default()) {
            // A process that calls `exec` starts again, and a forked one only ends.
            let is_same = |it: &&mut Run| it.pid == run.pid && it.profile.is_none();
            match runs.iter_mut().rfind(is_same) {
                Some(earlier) => *earlier = run,
                None => runs.push(run),
            }
        }
        runs
    }

    /// The file is moved first, so that no entry arrives unread.
    pub fn close(mut self) -> Vec<Run> {
        let closed = self.0.with_extension("closed");
        if fs::rename(&self.0, &closed).is_ok() {
            self.0 = closed;
        }
        self.runs()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
