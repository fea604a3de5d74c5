//! Finds the profile that a path means.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Error, ErrorKind};

/// A file means itself, a run's folder its newest profile, and a folder of runs its latest run.
pub(super) fn profile(path: &Path) -> Result<PathBuf, Error> {
    let path = &linked(path).unwrap_or(path.to_owned());
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let latest = linked(&path.join("latest")).filter(|it| it.is_dir());
    let found = match (newest(path)?, latest) {
        (None, Some(latest)) => newest(&latest)?,
        (found, _) => found,
    };
    found.ok_or_else(|| Error::new(ErrorKind::Missing, "the folder holds no *.memprof file"))
}

/// For the `memprof` command, which must not write over that file. Not part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn __locate(path: &Path) -> Result<PathBuf, Error> {
    profile(path).map_err(|error| error.about(path))
}

/// What `latest` or `app-latest` stands for. Where links cannot be made, as on Windows without
/// Developer Mode, that is the run beside it with the newest profile.
fn linked(link: &Path) -> Option<PathBuf> {
    let program = link.file_name()?.to_str()?.strip_suffix("latest")?;
    if link.symlink_metadata().is_ok() || !program.is_empty() && !program.ends_with('-') {
        return Some(link.to_owned());
    }
    let entries = fs::read_dir(Path::new(".").join(link.parent()?))
        .ok()?
        .flatten();
    let runs = entries.filter(|it| {
        run_of(&it.file_name().to_string_lossy())
            .is_some_and(|run| program.is_empty() || program.strip_suffix('-') == Some(run.program))
    });
    let dated = runs.filter_map(|run| {
        Some((
            newest(&run.path())
                .ok()??
                .metadata()
                .ok()?
                .modified()
                .ok()?,
            run.path(),
        ))
    });
    dated.max().map(|(_, run)| run)
}

/// The parts of a run folder's name.
pub(crate) struct RunName<'a> {
    pub program: &'a str,
    pub time: &'a str,
    pub pid: u32,
}

/// Reads `app-20261225T073856Z-4711`, which may end in `.2`.
pub(crate) fn run_of(name: &str) -> Option<RunName<'_>> {
    let (start, end) = name.rsplit_once('-')?;
    let (program, time) = start.rsplit_once('-')?;
    let (pid, number) = end.split_once('.').unwrap_or((end, "1"));
    let is_time = time.replace(|it: char| it.is_ascii_digit(), "0") == "00000000T000000Z";
    let pid = pid.parse().ok()?;
    (is_time && number.parse::<u32>().is_ok()).then_some(RunName { program, time, pid })
}

fn newest(folder: &Path) -> Result<Option<PathBuf>, Error> {
    let paths = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let profiles =
        paths.filter(|path| path.extension().is_some_and(|it| it == "memprof") && path.is_file());
    let dated = profiles.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    Ok(dated.max().map(|(_, path)| path))
}
