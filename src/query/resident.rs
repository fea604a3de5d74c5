//! What the resident set is made of.

use serde::Serialize;

use super::figures::total;
use crate::base::units::bytes;
use crate::profile::Profile;

/// Each part is cut to what the parts before it leave, so that they add up to `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Resident {
    pub bytes: u64,
    /// Code and mapped files.
    pub file_bytes: Option<u64>,
    pub own_bytes: u64,
    /// Live blocks, less the untouched pages of the largest.
    pub heap_bytes: u64,
    /// Absent if the allocator that serves the heap gave no figure.
    pub allocator_free_bytes: Option<u64>,
    /// C libraries, anonymous mappings, stacks and the allocator's headers.
    pub other_bytes: u64,
}

impl Resident {
    pub(crate) fn of(profile: &Profile) -> Option<Self> {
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
        Some(Self {
            bytes: system.resident_bytes?,
            file_bytes: system.resident_file_bytes.map(&mut take),
            own_bytes: take(total([own.table_bytes, own.heap_bytes, own.tag_bytes])),
            heap_bytes: take(live_bytes.saturating_sub(untouched)),
            allocator_free_bytes: free.map(&mut take),
            other_bytes: left,
        })
    }

    /// Each part, if it is known, and what it is.
    pub(crate) fn named_parts(&self) -> [(Option<u64>, &'static str); 5] {
        let other = match self.allocator_free_bytes {
            Some(_) => "other (C libraries, mappings, stacks, block headers)",
            None => "other (the allocator, C libraries, mappings, stacks)",
        };
        [
            (Some(self.heap_bytes), "live heap"),
            (self.allocator_free_bytes, "held free by the allocator"),
            (Some(self.own_bytes), "memprof's own"),
            (self.file_bytes, "code and mapped files"),
            (Some(self.other_bytes), other),
        ]
    }

    /// `12.0 MiB live heap, 80.1 MiB held free by the allocator, ...`
    pub(crate) fn parts(&self) -> String {
        let parts = self.named_parts();
        let known = parts
            .iter()
            .filter_map(|&(part, what)| Some(format!("{} {what}", bytes(part?))));
        known.collect::<Vec<_>>().join(", ")
    }
}
