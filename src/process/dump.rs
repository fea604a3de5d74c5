//! Profiles that are written while the program runs.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{folder, run, warn};
use crate::profile::Reason;

/// How many failures of one run leave a profile.
const FAILURES: u32 = 8;

/// Leaves a profile of a failure in the run's folder, and says so.
pub(crate) fn write_now(why: &str) {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let Some(run) = run::current() else { return };
    let Ok(earlier) = WRITTEN.fetch_update(Relaxed, Relaxed, |count| {
        (count < FAILURES).then_some(count + 1)
    }) else {
        return;
    };
    memprof_runtime::internal(|| {
        let written = folder::get(run)
            .map_err(|error| error.to_string())
            .and_then(|folder| {
                let path = folder.join(format!("failure-{}.memprof", earlier + 1));
                let profile = run::profile(Reason::Failure(why.to_owned()));
                profile
                    .save_without_names(&path)
                    .map(|()| path)
                    .map_err(|error| error.to_string())
            });
        let last = if earlier + 1 == FAILURES {
            "; later failures leave none"
        } else {
            ""
        };
        warn(&match written {
            Ok(path) => format!("{why}: profile in {}{last}", folder::shown(&path)),
            Err(error) => format!("{why}: cannot write a profile: {error}"),
        });
    });
}
