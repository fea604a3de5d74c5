//! Asks the operating system and the allocator about this process.

pub(crate) mod api;
mod limit;
pub(crate) mod resident;
mod split;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use memprof_runtime::{internal, now_ns, os};

use super::source::{self, Event};
use crate::profile::system::{Load, System};
use crate::profile::{Reason, resident::ResidentSet};
use limit::field;

/// The time between two looks of the background thread.
const WATCH_STEP_NS: u64 = 250_000_000;

static CGROUP: OnceLock<PathBuf> = OnceLock::new();
/// Only ever tried, never waited for: a forked child may inherit it locked.
static HIGHEST: Mutex<Option<Load>> = Mutex::new(None);

/// Reads the limit from this cgroup folder alone, and not from the process's own.
pub(super) fn use_cgroup(folder: PathBuf) {
    _ = CGROUP.set(folder);
}

/// Use against the nearest limit, now. It reads a few small files, and notes a new high.
pub(crate) fn load() -> Option<Load> {
    let usage = internal(|| limit::nearest(Path::new("/"), CGROUP.get().map(PathBuf::as_path)))?;
    let load = Load {
        time_ns: now_ns(),
        resident_bytes: os::resident_bytes(),
        ..usage
    };
    if let Ok(mut highest) = HIGHEST.try_lock() {
        *highest = Some(highest.map_or(load, |before| before.fuller(load)));
    }
    Some(load)
}

/// A chore for the background thread, so that a profile knows of pressure that has passed, and
/// pools give way to it.
pub(super) fn watch() -> u64 {
    if let Some(load) = load() {
        source::notify(Event::Pressure(load.pressure()));
    }
    WATCH_STEP_NS
}

/// The figures that cost the program's threads nothing. Read them before the snapshot, whose own
/// memory they would otherwise include.
fn read() -> System {
    let status = limit::text("/proc/self/status".as_ref());
    let (faults, load) = (os::page_faults(), load());
    System {
        resident_bytes: field(&status, "VmRSS:").or_else(os::resident_bytes),
        resident_file_bytes: field(&status, "RssFile:"),
        peak_resident_bytes: field(&status, "VmHWM:"),
        swapped_bytes: field(&status, "VmSwap:"),
        minor_faults: faults.map(|faults| faults.minor),
        major_faults: faults.map(|faults| faults.major),
        load,
        highest_load: HIGHEST.try_lock().map_or(load, |highest| highest.or(load)),
        ..System::default()
    }
}

/// The same, with what the resident set is made of and the allocators' own figures.
pub(super) fn read_with_parts(reason: &Reason) -> (System, ResidentSet) {
    let (system, (set, now)) = (read(), resident::read(reason));
    let glibc = now.as_ref().and_then(|now| now.glibc_totals);
    let system = System {
        malloc_used_bytes: glibc.map(|(used, _)| used),
        malloc_free_bytes: glibc.map(|(_, free)| free),
        allocator_free_bytes: now.and_then(|now| now.asked_bytes),
        ..system
    };
    (system, set)
}
