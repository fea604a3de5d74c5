//! Tells `cargo memprof` which processes it started, and where each left its profile.
//!
//! The command then draws the pictures and prints the summary, so the process itself says nothing.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The variable that names the journal's file.
pub const JOURNAL_VARIABLE: &str = "CARGO_MEMPROF_JOURNAL";

/// A process that has started, or has written its profile. A program may depend on another version
/// of memprof than the command's, so the fields never change.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    /// The process's id.
    pub pid: u32,
    /// Its executable.
    pub executable: PathBuf,
    /// Its profile, once that is written.
    pub profile: Option<PathBuf>,
}

#[cfg(feature = "cli")]
impl Entry {
    /// The whole entries in a journal.
    pub fn all_in(mut journal: &[u8]) -> Vec<Self> {
        std::iter::from_fn(|| rmp_serde::from_read(&mut journal).ok()).collect()
    }
}

/// One process's access to the journal.
pub(super) struct Journal {
    path: PathBuf,
    executable: PathBuf,
}

impl Journal {
    /// Notes this process's start. `None` unless the command started it.
    pub(super) fn begin(executable: &Path) -> Option<Self> {
        let journal = Self {
            path: std::env::var_os(JOURNAL_VARIABLE)?.into(),
            executable: executable.to_owned(),
        };
        journal.note(None).then_some(journal)
    }

    /// False if the command will not see it, as when that has ended.
    pub(super) fn note(&self, profile: Option<&Path>) -> bool {
        let entry = rmp_serde::to_vec(&Entry {
            pid: std::process::id(),
            executable: self.executable.clone(),
            profile: profile.map(Path::to_owned),
        });
        // One write, so that the entries of several processes do not mix.
        let file = File::options().append(true).open(&self.path);
        matches!((file, entry), (Ok(file), Ok(entry)) if (&file).write_all(&entry).is_ok())
    }
}
