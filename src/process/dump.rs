//! Profiles that are written while the program runs. On Linux they hold addresses, not names.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use memprof_runtime::os::signal;

use super::run::{self, Run};
use super::{folder, gate, warn};
use crate::profile::Reason;

/// How many failures of one run leave a profile.
const FAILURES: u32 = 8;

/// Dumps with one cause. Each series is kept apart, so that no frequent dump displaces a rare one.
pub(super) struct Series {
    prefix: &'static str,
    /// The id of the process (the high half), and how many it has written.
    written: AtomicU64,
}

pub(super) static TIMED: Series = Series::new("dump");
pub(super) static SIGNALLED: Series = Series::new("signal");
pub(super) static CROSSED: Series = Series::new("threshold");

impl Series {
    const fn new(prefix: &'static str) -> Self {
        Self {
            prefix,
            written: AtomicU64::new(0),
        }
    }

    /// Adds a dump, and only then removes the one that is no longer among the first and the
    /// newest. Only the background thread calls it. Of a run's errors, the first is printed.
    pub(super) fn add(&self, run: &Run, why: String) -> Option<PathBuf> {
        static WARNED: AtomicBool = AtomicBool::new(false);
        let pid = u64::from(std::process::id());
        let written = Some(self.written.load(Relaxed)).filter(|word| word >> 32 == pid);
        let number = written.map_or(0, |word| word as u32).checked_add(1)?;
        let name = |number| format!("{}-{number:06}.memprof", self.prefix);
        let result = gate::pass(|| {
            let path = write(run, &name(number), Reason::Dump(why))?;
            self.written.store(pid << 32 | u64::from(number), Relaxed);
            if let oldest @ 2.. = number.saturating_sub(run.settings.dump_keep - 1) {
                _ = fs::remove_file(path.with_file_name(name(oldest)));
            }
            Ok::<_, String>(path)
        })?;
        if let Err(error) = &result
            && !WARNED.swap(true, Relaxed)
        {
            warn(&format!(
                "cannot write a dump: {error}; later ones are tried without a warning"
            ));
        }
        result.ok()
    }
}

fn write(run: &Run, name: &str, reason: Reason) -> Result<PathBuf, String> {
    let folder =
        folder::get(run).map_err(|error| format!("{}: {error}", run.settings.out.display()))?;
    let path = folder.join(name);
    let (mut outline, tables) = run::outline(reason);
    // Where no modules are listed, only this process can tell what is at an address.
    let saved = if outline.recording.modules.is_empty() && signal::ending().is_none() {
        tables.copy_into(&mut outline.recording);
        outline.save(&path)
    } else {
        outline.store(&path, None, Some(&tables))
    };
    saved.map(|()| path).map_err(|error| error.to_string())
}

/// Writes the profile of a failure, and returns the line that says so.
pub(super) fn write_failure(run: &Run, name: &str, why: &str) -> String {
    match write(run, name, Reason::Failure(why.to_owned())) {
        Ok(path) => format!("{why}: profile in {}", folder::shown(&path)),
        Err(error) => format!("{why}: cannot write a profile: {error}"),
    }
}

/// Leaves a profile of a limit of `#[track_mem]` that `scope` broke, if that was asked for.
pub(crate) fn at_broken_limit(scope: fn() -> String) {
    if run::current().is_some_and(|run| run.settings.dump_on_limit) {
        memprof_runtime::internal(|| write_now(&format!("{} broke a limit", scope())));
    }
}

/// Leaves a profile of a failure that the program may survive, from any thread, and says so.
pub(crate) fn write_now(why: &str) {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let Some(run) = run::current() else { return };
    let Ok(earlier) = WRITTEN.fetch_update(Relaxed, Relaxed, |count| {
        (count < FAILURES).then_some(count + 1)
    }) else {
        return;
    };
    let write = || {
        let line = write_failure(run, &format!("failure-{}.memprof", earlier + 1), why);
        if earlier + 1 == FAILURES {
            warn(&format!("{line}; later failures leave none"));
        } else {
            warn(&line);
        }
    };
    memprof_runtime::internal(|| gate::pass(|| signal::without_file_size_signal(write)));
}
