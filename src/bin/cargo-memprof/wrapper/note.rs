//! What the wrapper knows about a crate, kept beside its output for the crates that depend on it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::files;

#[derive(Default, Deserialize, PartialEq, Serialize)]
pub struct Note {
    /// The memprof that the crate depends on, directly or not.
    pub memprof: Option<PathBuf>,
    /// Where the compiler finds the shims that it or its dependencies were built with.
    pub folders: BTreeSet<PathBuf>,
    /// For a test binary: its package and root file.
    pub test: Option<String>,
}

impl Note {
    pub fn beside(output: &Path) -> Self {
        let note = fs::read(output.with_extension("memprof-note")).unwrap_or_default();
        serde_json::from_slice(&note).unwrap_or_default()
    }

    pub fn inherited<'a>(dependencies: impl Iterator<Item = &'a Path>) -> Self {
        let mut all = Self::default();
        for note in dependencies.map(Self::beside) {
            all.memprof = all.memprof.or(note.memprof);
            all.folders.extend(note.folders);
        }
        all
    }

    pub fn write_beside(&self, output: &Path) -> io::Result<()> {
        let path = output.with_extension("memprof-note");
        if *self == Self::default() && !path.exists() {
            return Ok(());
        }
        files::write(&path, serde_json::to_vec(self)?)
    }
}
