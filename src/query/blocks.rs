//! The largest blocks, one by one.

use memprof_runtime::raw::Mode;
use serde::Serialize;

use super::sites::{self, Location};
use crate::profile::Profile;

#[derive(Debug, Serialize)]
pub(crate) struct BlockRow<'a> {
    pub domain: &'a str,
    /// Where it was last allocated or resized.
    #[serde(flatten)]
    pub location: Location,
    pub thread: &'a str,
    pub bytes: u64,
    /// Its size when it was first listed.
    pub first_bytes: u64,
    pub resizes: u32,
    pub made_ns: u64,
    pub resized_ns: Option<u64>,
    pub freed_ns: Option<u64>,
    pub untouched_bytes: Option<u64>,
}

/// Which of the host's large blocks a mode cannot list.
pub(crate) fn missing(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Sampled => {
            Some("of the host's blocks only the sampled are listed; all need MEMPROF_MODE=exact")
        }
        Mode::Counters => Some("the host's blocks are not listed; that needs MEMPROF_MODE=exact"),
        _ => None,
    }
}

/// Of every domain, live or freed, largest first.
pub(crate) fn table(profile: &Profile) -> Vec<BlockRow<'_>> {
    let recording = &profile.recording;
    let rows = recording.blocks.iter().map(|block| {
        let place = recording.sites[block.site.index()].place;
        BlockRow {
            domain: &recording.domains[place.domain.index()].name,
            location: sites::location(profile, block.site),
            thread: recording
                .threads
                .get(place.thread.index())
                .map_or("", String::as_str),
            bytes: block.bytes,
            first_bytes: block.first_bytes,
            resizes: block.resizes,
            made_ns: block.made_ns,
            resized_ns: block.resized_ns,
            freed_ns: block.freed_ns,
            untouched_bytes: block.untouched_bytes,
        }
    });
    rows.collect()
}
