//! The run's folder, and the links that point to it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, process};

use super::{old_runs, run::Run};

/// The id of the process that has made its folder (the high half), and the folder's number. It
/// needs no lock, so a forked child cannot hang on it, and the child sees that it has no folder.
static MADE: AtomicU64 = AtomicU64::new(0);

/// This process's folder, which is made on the first call, and again if it was removed.
pub(super) fn get(run: &Run) -> io::Result<PathBuf> {
    let (pid, out) = (process::id(), &run.settings.out);
    let made = MADE.load(Relaxed);
    if made >> 32 == u64::from(pid) {
        let folder = out.join(name(run, made as u32));
        return fs::create_dir_all(&folder).map(|()| folder);
    }
    // A folder that was there before may be the user's, so git is only told to ignore our part.
    let out_is_new = !out.exists();
    fs::create_dir_all(out)?;
    // In a container, each start can have the same id within the same second.
    let mut number = 1;
    while let Err(error) = fs::create_dir(out.join(name(run, number))) {
        if error.kind() != ErrorKind::AlreadyExists || number == u32::MAX {
            return Err(error);
        }
        number += 1;
    }
    let name = name(run, number);
    if MADE
        .compare_exchange(
            made,
            u64::from(pid) << 32 | u64::from(number),
            Relaxed,
            Relaxed,
        )
        .is_err()
    {
        // Another thread was first.
        _ = fs::remove_dir(out.join(name));
        return get(run);
    }
    let folder = out.join(&name);
    let ignored = if out_is_new { out } else { &folder };
    _ = crate::profile::write_atomically(&ignored.join(".gitignore"), b"*\n");
    if !is_helper_process(run) {
        link(out, "latest", &name);
        link(out, &format!("{}-latest", program(run)), &name);
        if let Some(keep) = run.settings.keep_runs {
            old_runs::remove(out, program(run), &name, keep);
        }
    }
    Ok(folder)
}

/// As much of the program's name as leaves room for the rest, where a name can have 255 bytes.
fn program(run: &Run) -> &str {
    &run.program[..run.program.floor_char_boundary(200)]
}

/// `app-20261225T073856Z-4711`
fn name(run: &Run, number: u32) -> String {
    let started = run.started.max(std::time::UNIX_EPOCH);
    let time = humantime::format_rfc3339_seconds(started)
        .to_string()
        .replace(['-', ':'], "");
    let suffix = if number > 1 {
        format!(".{number}")
    } else {
        String::new()
    };
    format!("{}-{time}-{}{suffix}", program(run), process::id())
}

/// A forked child whose parent still runs. A daemon, whose parent has gone, is the program.
fn is_helper_process(run: &Run) -> bool {
    #[cfg(unix)]
    return memprof_runtime::is_forked() && std::os::unix::process::parent_id() == run.first_pid;
    #[cfg(not(unix))]
    return process::id() != run.first_pid;
}

/// Points `out/link` at `target` in one step. Anything there that is no link is left alone.
fn link(out: &Path, link: &str, target: &str) {
    let path = out.join(link);
    if fs::symlink_metadata(&path).is_ok_and(|found| !found.is_symlink()) {
        return;
    }
    let temporary = out.join(format!(".{target}.link"));
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(target, &temporary);
    #[cfg(windows)]
    let made = std::os::windows::fs::symlink_dir(target, &temporary)
        .inspect(|()| _ = fs::remove_dir(&path));
    #[cfg(not(any(unix, windows)))]
    let made = io::Result::<()>::Err(ErrorKind::Unsupported.into());
    if made.and_then(|()| fs::rename(&temporary, &path)).is_err() {
        _ = fs::remove_file(temporary);
    }
}

/// The path as a person would type it from the working directory.
pub(super) fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}
