//! The report when the program ends.

use std::path::Path;

use memprof_runtime::os::{self, OwnThread};

use super::run::{self, Run};
use super::{folder, warn};
use crate::profile::{Profile, Reason};
use crate::render::summary;

pub(super) fn arrange_report() {
    if !os::at_exit(at_exit) {
        warn("there will be no report at exit: this platform takes no exit handler");
    }
}

/// The exiting thread may have little stack, its thread-locals are gone, and a full disk or a
/// closed pipe could raise a signal on it. So the report gets a thread of its own. On Windows no
/// thread can start this late.
extern "C" fn at_exit() {
    memprof_runtime::internal(
        || match cfg!(unix).then(|| OwnThread::spawn(report)).flatten() {
            Some(thread) => thread.join(),
            None => _ = std::panic::catch_unwind(report),
        },
    );
}

fn report() {
    let Some(run) = run::current() else { return };
    let profile = run::profile(Reason::Exit);
    let written = write_files(run, &profile);
    os::write_stderr(&summary::text(&profile));
    if let (checked @ 1.., differed) = memprof_runtime::checked_stacks() {
        warn(&format!(
            "{checked} stacks were compared with backtrace's, and {differed} differed"
        ));
    }
    warn(&written.unwrap_or_else(|why| why));
}

/// Returns the line that says where the files are, or why they are not.
fn write_files(run: &Run, profile: &Profile) -> Result<String, String> {
    let cannot = |path: &Path, error| {
        format!(
            "cannot write to {}: {error}; MEMPROF_OUT sets the folder",
            path.display()
        )
    };
    let folder = folder::get(run).map_err(|error| cannot(&run.settings.out, error))?;
    profile
        .save(folder.join("profile.memprof"))
        .map_err(|error| format!("cannot write the profile: {error}"))?;
    #[cfg(feature = "render")]
    crate::render::run_files::write(profile, &folder).map_err(|error| cannot(&folder, error))?;
    let what = if cfg!(feature = "render") {
        "flamegraphs and profile"
    } else {
        "profile"
    };
    Ok(format!("{what} in {}", folder::shown(&folder)))
}
