//! What `cargo memprof` needs of the library. None of it is public API.

use std::io;
use std::path::Path;

use memprof_runtime::raw::Interposed;

pub use super::journal::{Entry, JOURNAL_VARIABLE};
use crate::profile::Profile;
use crate::render::{run_files, text::ending};

/// The summary and all findings, or else the totals and the findings' titles.
pub fn ending(profile: &Profile, in_full: bool) -> String {
    match in_full {
        true => ending::in_full(profile),
        false => ending::in_brief(profile),
    }
}

/// Writes the pictures and the page of a run's folder.
pub fn write_views(profile: &Profile, folder: &Path) -> io::Result<()> {
    run_files::write(profile, folder)
}

/// The sum of its domains' peaks, to rank profiles by. Address space is left out.
pub fn peak_bytes(profile: &Profile) -> u64 {
    let domains = profile.recording.domains.iter();
    let domains = domains.filter(|domain| domain.interposed != Some(Interposed::Mmap));
    domains.fold(0, |sum, domain| sum.saturating_add(domain.peak_bytes))
}

/// The text, with what could steer a terminal escaped.
pub fn printable(text: &str) -> String {
    crate::profile::printable(text).into()
}
