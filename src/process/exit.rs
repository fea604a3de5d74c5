//! The report when the program ends, by itself or of a signal.

use std::io;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memprof_runtime::Tables;
use memprof_runtime::os::{self, OwnThread, Signal, signal};

use super::abridge::{self, Abridged};
use super::run::{self, Run};
use super::{dump, folder, gate, warn};
use crate::base::units;
use crate::profile::{Profile, Reason, names::Names};
use crate::render::text::summary;

static IS_LAST_THREAD: AtomicBool = AtomicBool::new(false);

/// The exiting thread may have little stack, its thread-locals are gone, and a full disk or a
/// closed pipe could raise a signal on it. So the background thread writes the report, or else a
/// new one. On Windows no thread can start this late.
pub(super) extern "C" fn at_exit() {
    if IS_LAST_THREAD.load(Relaxed) {
        return;
    }
    signal::hold_if_ending();
    memprof_runtime::internal(|| {
        if !run::current().is_some_and(is_reported) {
            gate::close();
        } else if !is_left_to_the_background() {
            match cfg!(unix).then(|| OwnThread::spawn(report)).flatten() {
                Some(thread) => thread.join(),
                None => report(),
            }
        }
    });
    signal::hold_if_ending();
}

/// For the background thread, once the program's have all ended. As it returns, the C library may
/// run the exit handlers on it.
pub(super) fn as_last_thread(run: &Run) {
    IS_LAST_THREAD.store(true, Relaxed);
    if is_reported(run) {
        report();
    }
}

/// Whether this process writes a report when it ends by itself.
fn is_reported(run: &Run) -> bool {
    run.settings.report && (run.settings.report_in_forks || !memprof_runtime::is_forked())
}

#[cfg(target_os = "linux")]
fn is_left_to_the_background() -> bool {
    use os::exit_handoff::{Outcome, ask};
    os::write_stderr(match memprof_runtime::scan::while_exiting(ask) {
        Outcome::Done => return true,
        Outcome::Declined => return false,
        Outcome::NoMemory => "memprof: no report, since there is no memory left for one\n",
        Outcome::Stuck => {
            "memprof: gave up on the report: it needs a lock that is never released, \
             as when a signal handler calls exit inside malloc\n"
        }
    });
    true
}

#[cfg(not(target_os = "linux"))]
fn is_left_to_the_background() -> bool {
    false
}

/// By now it is no longer safe to look up names, or to wait for anything.
#[cfg(windows)]
pub(super) fn say_why_there_is_no_report() {
    if !gate::is_closed() {
        os::write_stderr(
            "memprof: no report, since process::exit skips exit handlers on Windows; \
             return from main, or call memprof::snapshot().save(PATH) first\n",
        );
    }
}

/// Writes the run's one report, unless another thread has begun it. If a signal is waiting for
/// the report, the process then dies of it.
pub(super) fn report() {
    let Some(run) = run::current() else { return };
    if gate::close() {
        _ = catch_unwind(|| match signal::ending() {
            Some(Signal::Abort) => {
                warn(&dump::write_failure(run, "abort.memprof", &abort_cause()));
                is_left_to_the_command(run, "abort.memprof");
            }
            Some(signal) => write_report(run, Reason::Signal(signal.name().into())),
            None => write_report(run, Reason::Exit),
        });
        signal::finish_ending();
    }
}

fn abort_cause() -> String {
    match signal::failed_allocation() {
        Some(bytes) => format!("abort after a failed allocation of {}", units::bytes(bytes)),
        None => "abort".into(),
    }
}

fn write_report(run: &Run, reason: Reason) {
    let (profile, folder) = save(run, reason);
    let written = folder.and_then(|folder| draw(&profile, folder));
    let is_told = written.is_ok() && is_left_to_the_command(run, "profile.memprof");
    if !is_told {
        os::write_stderr(&summary::text(&profile));
    }
    if let (checked @ 1.., differed) = memprof_runtime::checked_stacks() {
        warn(&format!(
            "{checked} stacks were compared with backtrace's, and {differed} differed"
        ));
    }
    if !is_told {
        warn(&written.unwrap_or_else(|why| why));
    }
}

/// Whether `cargo memprof` now knows of this file in the run's folder, and will report on it.
fn is_left_to_the_command(run: &Run, name: &str) -> bool {
    run.journal.as_ref().is_some_and(|journal| {
        folder::get(run).is_ok_and(|folder| journal.note(Some(&folder.join(name))))
    })
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!(
        "cannot write to {}: {error}; MEMPROF_OUT sets the folder",
        path.display()
    )
}

/// Saves the whole profile. Returns the profile to draw, and the folder or why there is none.
fn save(run: &Run, reason: Reason) -> (Profile, Result<PathBuf, String>) {
    let (mut outline, tables) = run::outline(reason);
    let folder = folder::get(run).map_err(|error| cannot_write(&run.settings.out, error));
    let store = |profile: &Profile, names: Option<&Names>, tables: Option<&Tables>| {
        let folder = folder.clone()?;
        let stored = profile.store(&folder.join("profile.memprof"), names, tables);
        stored.map_err(|error| format!("cannot write the profile: {error}"))?;
        Ok(folder)
    };
    if matches!(outline.process.reason, Reason::Signal(_)) {
        // Looking names up is the slow part, and whoever sent the signal may not wait for it.
        _ = store(&outline, None, Some(&tables));
    }
    let Some(most_sites) = abridge::most_sites(&tables, run.settings.max_memory) else {
        tables.copy_into(&mut outline.recording);
        let saved = store(&outline, Some(outline.names()), None);
        return (outline, saved);
    };
    let Abridged { profile, ids } = abridge::abridge(&outline, &tables, most_sites);
    let mut names = profile.names().clone();
    names.types.sites = ids.iter().map(|id| names.types.sites[id.index()]).collect();
    let saved = store(&outline, Some(&names), Some(&tables));
    (profile, saved)
}

/// Returns the line that says where the files are, or why they are not.
fn draw(_profile: &Profile, folder: PathBuf) -> Result<String, String> {
    #[cfg(feature = "render")]
    crate::render::run_files::write(_profile, &folder)
        .map_err(|error| cannot_write(&folder, error))?;
    // The whole path: under `cargo test`, the working directory is not where the user stands.
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    Ok(match cfg!(feature = "render") {
        true => format!(
            "report, next to the flamegraphs and the profile: {}",
            folder.join("report.html").display()
        ),
        false => format!("profile in {}", folder.display()),
    })
}
