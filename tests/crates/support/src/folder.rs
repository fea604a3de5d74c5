//! Where a program runs, and the files that memprof leaves there.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::wait_until;

/// A program's working directory, which is removed with this value.
pub struct Folder(pub(crate) TempDir);

impl Folder {
    /// A path in the working directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// The folder of runs.
    pub fn out(&self) -> PathBuf {
        self.path("out")
    }

    /// The latest run's folder.
    pub fn latest(&self) -> PathBuf {
        self.out().join("latest")
    }

    /// A file of the latest run.
    pub fn file(&self, name: &str) -> PathBuf {
        self.latest().join(name)
    }

    /// The names of the latest run's files, hidden ones too, in order.
    pub fn files(&self) -> Vec<String> {
        let name = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
        let names = entries(&self.latest()).into_iter().map(|it| name(&it));
        names.filter(|name| name != ".gitignore").collect()
    }

    /// Waits until the latest run has this file.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        wait_until(name, || self.file(name).exists());
    }

    /// The folders of all the processes, in order.
    pub fn folders(&self) -> Vec<PathBuf> {
        let paths = entries(&self.out()).into_iter();
        paths.filter(|it| it.is_dir() && !it.is_symlink()).collect()
    }
}

/// None, if the folder was never made.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
