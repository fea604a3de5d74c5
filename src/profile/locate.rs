//! Finds the profile that a path means.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Error, ErrorKind};

/// A file means itself, a run's folder its newest profile, and a folder of runs its latest run.
pub(super) fn profile(path: &Path) -> Result<PathBuf, Error> {
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let latest = path.join("latest");
    let found = match newest(path)? {
        None if latest.is_dir() => newest(&latest)?,
        found => found,
    };
    found.ok_or_else(|| Error::new(ErrorKind::Missing, "the folder holds no *.memprof file"))
}

/// For the `memprof` command, which must not write over that file. Not part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn __locate(path: &Path) -> Result<PathBuf, Error> {
    profile(path).map_err(|error| error.about(path))
}

fn newest(folder: &Path) -> Result<Option<PathBuf>, Error> {
    let paths = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let profiles =
        paths.filter(|path| path.extension().is_some_and(|it| it == "memprof") && path.is_file());
    let dated = profiles.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    Ok(dated.max().map(|(_, path)| path))
}
