//! What the resident set is made of.

use std::cmp::Reverse;

use memprof_runtime::raw::Interposed;
use serde::Serialize;

use super::figures::total;
use super::sites::{self, Location};
use crate::base::order::Order;
use crate::base::units::bytes;
use crate::profile::Profile;
use crate::profile::resident::{File, Split};

/// One part of a [`Split`].
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Part {
    /// A fixed word for programs.
    pub key: &'static str,
    pub name: &'static str,
    /// Absent if it was not measured.
    pub bytes: Option<u64>,
}

/// The parts, always the same ones in the same order. They add up to the whole.
pub(crate) fn parts(split: &Split) -> [Part; 8] {
    let parts = [
        ("heap", "pages of Rust's heap", Some(split.heap_bytes)),
        ("malloc", "pages of C's heap", split.malloc_bytes),
        (
            "allocator_free",
            "held free by the allocator",
            split.allocator_free_bytes,
        ),
        ("anonymous", "anonymous mappings", split.anonymous_bytes),
        ("file", "code and mapped files", split.file_bytes),
        ("stack", "thread stacks", split.stack_bytes),
        ("own", "memprof's own", Some(split.own_bytes)),
        (
            "unexplained",
            "unexplained",
            Some(split.unexplained_bytes()),
        ),
    ];
    parts.map(|(key, name, bytes)| Part { key, name, bytes })
}

/// `146 MiB held free by the allocator, 12.0 MiB pages of Rust's heap`: the parts of a fiftieth or
/// more, largest first. So is each of `files` that is that large.
pub(crate) fn described(split: &Split, files: &[File]) -> String {
    let matters = |bytes: u64| bytes > 0 && bytes >= split.bytes / 50;
    let named = files
        .iter()
        .take(2)
        .filter(|it| it.bytes >= split.bytes / 10);
    let in_named = total(named.clone().map(|it| it.bytes));
    let parts = parts(split)
        .into_iter()
        .filter_map(|part| match (part.key, part.bytes?) {
            ("file", all) if in_named > 0 => {
                Some((all.saturating_sub(in_named), "other files".into()))
            }
            (_, bytes) => Some((bytes, part.name.to_owned())),
        });
    let named = named.map(|it| (it.bytes, format!("of the file {}", it.path)));
    let mut all = Vec::from_iter(named.chain(parts).filter(|it| matters(it.0)));
    all.order_by_key(|it| Reverse(it.0));
    Vec::from_iter(
        all.iter()
            .map(|(size, name)| format!("{} {name}", bytes(*size))),
    )
    .join(", ")
}

/// When the profile was taken.
pub(crate) fn now(profile: &Profile) -> Option<Split> {
    let last = profile.resident.looks.last().map(|look| look.split);
    last.or_else(|| from_totals(profile))
}

/// For a profile that has only the system's and the allocator's totals.
fn from_totals(profile: &Profile) -> Option<Split> {
    let (recording, system) = (&profile.recording, &profile.process.system);
    let (own, live_bytes) = (recording.own_memory, recording.domains.first()?.live_bytes);
    let live_blocks = recording.blocks.iter().filter(|it| it.freed_ns.is_none());
    let untouched = total(live_blocks.filter_map(|block| block.untouched_bytes));
    // glibc has figures even when another allocator serves the heap, but then small ones.
    let glibc_serves = system.malloc_used_bytes >= Some(live_bytes / 2);
    let glibc_free = system.malloc_free_bytes.filter(|_| glibc_serves);
    let free = match system.allocator_free_bytes {
        Some(free) => Some(free.saturating_add(system.malloc_free_bytes.unwrap_or(0))),
        None => glibc_free,
    };

    let mut left = system.resident_bytes?;
    let mut take = |bytes: u64| {
        let taken = bytes.min(left);
        left -= taken;
        taken
    };
    Some(Split {
        bytes: system.resident_bytes?,
        file_bytes: system.resident_file_bytes.map(&mut take),
        own_bytes: take(total([own.table_bytes, own.heap_bytes, own.tag_bytes])),
        heap_bytes: take(live_bytes.saturating_sub(untouched)),
        allocator_free_bytes: free.map(&mut take),
        other_bytes: left,
        ..Split::default()
    })
}

/// The resident set at its highest.
#[derive(Debug, Serialize)]
pub(crate) struct PeakRow<'a> {
    pub time_ns: u64,
    #[serde(flatten)]
    pub split: Split,
    pub unexplained_bytes: u64,
    /// If it came and went between two looks, the resident set at the nearest.
    pub seen_bytes: Option<u64>,
    pub files: &'a [File],
    pub mappings: Vec<MappingRow<'a>>,
    /// How to learn what the unexplained bytes are, if they are many.
    pub advice: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub(crate) struct MappingRow<'a> {
    #[serde(flatten)]
    pub location: Location,
    /// Absent for anonymous memory.
    pub path: Option<&'a str>,
    pub mapped_bytes: u64,
    pub resident_bytes: Option<u64>,
}

pub(crate) fn peak(profile: &Profile) -> Option<PeakRow<'_>> {
    /// Less than this is not worth a change to the program.
    const MUCH_BYTES: u64 = 4 << 20;
    let peak = profile.resident.peak.as_ref()?;
    let mut mappings = Vec::<MappingRow<'_>>::new();
    for it in &peak.mappings {
        let (location, path) = (sites::location(profile, it.site), it.path.as_deref());
        match mappings
            .iter_mut()
            .find(|row| row.location == location && row.path == path)
        {
            Some(row) => {
                row.mapped_bytes = row.mapped_bytes.saturating_add(it.mapped_bytes);
                let both = row.resident_bytes.zip(it.resident_bytes);
                row.resident_bytes = both.map(|(a, b)| a.saturating_add(b));
            }
            None => mappings.push(MappingRow {
                location,
                path,
                mapped_bytes: it.mapped_bytes,
                resident_bytes: it.resident_bytes,
            }),
        }
    }
    mappings.order_by_key(|row| Reverse((row.resident_bytes, row.mapped_bytes)));
    let unexplained_bytes = peak.split.unexplained_bytes();
    let is_much = unexplained_bytes > MUCH_BYTES.max(peak.split.bytes / 10);
    let was_brief = (peak.seen_bytes)
        .is_some_and(|seen| peak.split.bytes.saturating_sub(seen) > unexplained_bytes / 2);
    Some(PeakRow {
        time_ns: peak.time_ns,
        split: peak.split,
        unexplained_bytes,
        seen_bytes: peak.seen_bytes,
        files: &peak.files,
        mappings,
        advice: is_much.then(|| match was_brief && tracks_c(profile) {
            true => "it came and went between two looks, outside both heaps: see the peak of the domain mmap",
            false => how_to_explain(profile, &peak.split),
        }),
    })
}

fn tracks_c(profile: &Profile) -> bool {
    let mut domains = profile.recording.domains.iter();
    domains.any(|it| it.interposed == Some(Interposed::Malloc))
}

/// What to turn on, or where else to look, for the unexplained part.
pub(crate) fn how_to_explain(profile: &Profile, split: &Split) -> &'static str {
    match (tracks_c(profile), split.allocator_free_bytes) {
        (false, Some(_)) => {
            "it is not Rust's heap: add memprof::track_malloc!(); to see the memory of C libraries and of mappings, line by line"
        }
        (false, None) => {
            "either the allocator holds it free, or it belongs to C libraries or mappings: add memprof::track_malloc!(); to tell, or call memprof::set_allocator_free_bytes"
        }
        (true, _) => {
            "it came through neither malloc nor mmap: look in /proc/PID/smaps for a driver's memory, or for mappings made by system call or before main"
        }
    }
}

/// The highest resident set by any account, with memprof's own memory.
pub(crate) fn highest_bytes(profile: &Profile) -> Option<u64> {
    let seen = profile.resident.peak.as_ref().map(|peak| peak.split.bytes);
    profile.process.system.peak_resident_bytes.max(seen)
}
