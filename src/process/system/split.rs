//! One look at the resident set: measures its parts, and makes them add up.

use memprof_runtime::resident::{self, Blocks, Chunks, Parts};
use memprof_runtime::{os::signal, scan};

use super::limit::{field, text};
use crate::base::order::Order;
use crate::profile::resident::{File, Mapping, Split};

/// How many files, and how many of the program's mappings, are listed.
const LISTED: usize = 64;
/// Below this share of the resident set, what is left over is not worth reading the heaps for.
const SMALL_SHARE: u64 = 50;
/// Heaps up to this size are read in any case.
const SMALL_HEAP_BYTES: u64 = 2 << 20;

/// The figures that cost next to nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Levels {
    pub resident: u64,
    /// The kernel's own record of the highest resident set.
    pub highest: u64,
    pub files: u64,
    pub has_swap: bool,
    pub heap: u64,
    pub malloc: Option<u64>,
    /// The highest that those two have been of late.
    pub heap_highs: (u64, u64),
    /// A number that changes with each scan of the heap. Absent during one.
    pub scans: Option<u64>,
    /// Whether memprof has taken much memory of its own since the last reading.
    pub after_own_work: bool,
}

impl Levels {
    pub(super) fn now() -> Option<Self> {
        let scans = scan::quiet_since();
        let status = text("/proc/thread-self/status".as_ref());
        let status = &status[status.find("\nVmHWM:").unwrap_or(0)..];
        let (heap, malloc) = resident::live_bytes();
        let [files, shared, swap] =
            ["RssFile:", "RssShmem:", "VmSwap:"].map(|it| field(status, it));
        Some(Self {
            resident: field(status, "VmRSS:")?,
            highest: field(status, "VmHWM:").unwrap_or(0),
            files: files? + shared.unwrap_or(0),
            has_swap: swap > Some(0),
            heap,
            malloc,
            heap_highs: resident::high_bytes(),
            scans: scans.filter(|_| scans == scan::quiet_since()),
            after_own_work: false,
        })
    }

    /// Whether each is within a fiftieth of the resident set of the other's.
    pub(super) fn are_near(&self, other: &Self) -> bool {
        let all = |it: &Self| [it.resident, it.files, it.heap, it.malloc.unwrap_or(0)];
        let mut pairs = all(self).into_iter().zip(all(other));
        pairs.all(|(a, b)| a.abs_diff(b) <= self.resident / SMALL_SHARE)
    }
}

/// How much a look may do.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The pages of glibc's heaps to read at most.
    pub pages: u64,
    /// Whether glibc's own totals are wanted, however little they explain.
    pub wants_totals: bool,
    /// Whether memprof's thread is looking, and has made profiles in its arena.
    pub has_own_arena: bool,
    /// What the program says that its allocator holds free.
    pub ask_allocator: fn() -> Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct Measured {
    pub levels: Levels,
    pub split: Split,
    pub files: Vec<File>,
    pub mappings: Vec<Mapping>,
    pub glibc_serves_rust: bool,
    /// What glibc has in use and holds free, if all of its heaps were read.
    pub glibc_totals: Option<(u64, u64)>,
    /// What `ask_allocator` said.
    pub asked_bytes: Option<u64>,
    /// Whether reading glibc's heaps stopped early.
    pub is_partial: bool,
    /// Whether the heap moved meanwhile, so that the parts are of different moments.
    pub is_blurred: bool,
}

/// Hands out the resident set, so that no part gets more than the parts before it leave.
struct Left(u64);

impl Left {
    fn take(&mut self, bytes: u64) -> u64 {
        let taken = bytes.min(self.0);
        self.0 -= taken;
        taken
    }
}

pub(super) fn measure(levels: Levels, effort: Effort) -> Option<Measured> {
    let mut parts = Parts::measure(levels.files)?;
    let (mut split, mut left) = known_parts(&levels, &parts);

    let (small, glibc_bytes) = (levels.resident / SMALL_SHARE, parts.glibc.resident_bytes());
    let reads = effort.wants_totals || left.0 > small || glibc_bytes <= SMALL_HEAP_BYTES;
    let goes_on = if effort.wants_totals {
        || true
    } else {
        is_not_ending
    };
    let flags = (levels.has_swap, effort.has_own_arena);
    let chunks = reads.then(|| parts.glibc.chunks(effort.pages, flags, goes_on));
    let chunks = chunks.flatten();
    let asked_bytes = (effort.ask_allocator)();
    let is_partial = reads && chunks.is_none_or(|it| it.unread_bytes > small);
    let unread_bytes = chunks.map_or(glibc_bytes, |it| it.unread_bytes);
    // What may be free without having been seen so. With C's blocks and the program's mappings
    // known, whatever is left in an allocator's pages is free.
    let unseen_free = match (asked_bytes, parts.glibc_serves_rust, levels.malloc) {
        (Some(asked), ..) => Some(asked),
        (None, true, None) if is_partial => None,
        (None, true, _) => Some(unread_bytes),
        (None, false, malloc) => malloc.map(|_| u64::MAX),
    };
    add_allocator(&mut split, &mut left, &parts, chunks, unseen_free);
    split.other_bytes += left.0;

    let whole = chunks.filter(|_| effort.wants_totals && !is_partial);
    let glibc_totals = whole.map(|it| (it.used_bytes + parts.mapped_chunk_bytes(), it.free_bytes));
    let files = parts.files.into_iter().filter(|it| it.1 > 0);
    let files = files.map(|(path, bytes)| File { path, bytes });
    let mappings = parts.mappings.into_iter().map(|it| Mapping {
        site: it.site,
        path: it.path,
        mapped_bytes: it.mapped_bytes,
        resident_bytes: it.resident_bytes,
    });
    Some(Measured {
        levels,
        split,
        files: largest(files, |it| (it.bytes, 0)),
        mappings: largest(mappings, |it| {
            (it.resident_bytes.unwrap_or(0), it.mapped_bytes)
        }),
        glibc_serves_rust: parts.glibc_serves_rust,
        glibc_totals,
        asked_bytes,
        is_partial,
        is_blurred: false,
    })
}

fn is_not_ending() -> bool {
    #[cfg(target_os = "linux")]
    if memprof_runtime::os::exit_handoff::is_asked() {
        return false;
    }
    signal::ending().is_none()
}

fn largest<T>(all: impl Iterator<Item = T>, size: fn(&T) -> (u64, u64)) -> Vec<T> {
    let mut all = Vec::from_iter(all);
    all.order_by_key(|it| std::cmp::Reverse(size(it)));
    all.truncate(LISTED);
    all
}

/// The parts that need nothing of the allocator. Those that are counted page by page come first.
fn known_parts(levels: &Levels, parts: &Parts) -> (Split, Left) {
    let mut left = Left(levels.resident);
    let file_bytes = left.take(levels.files + parts.copied_bytes);
    let stack_bytes = left.take(parts.stack_bytes);
    let anonymous = parts.mappings.iter().filter(|it| it.path.is_none());
    let anonymous_bytes = left.take(anonymous.filter_map(|it| it.resident_bytes).sum());
    let tag_bytes = parts.heap.tag_bytes + parts.malloc.map_or(0, |it| it.tag_bytes);
    let own_bytes = left.take(parts.own_bytes + tag_bytes);

    let touched =
        |live: u64, it: Blocks| live.saturating_sub(it.untouched_bytes) + it.overhead_bytes;
    let heap = touched(levels.heap, parts.heap);
    let malloc = levels
        .malloc
        .zip(parts.malloc)
        .map(|(live, it)| touched(live, it));
    // Small blocks have untouched pages too, which are not counted.
    let wanted = heap + malloc.unwrap_or(0);
    let both = left.take(wanted);
    let heap_bytes = share(both, heap, wanted);
    let split = Split {
        bytes: levels.resident,
        heap_bytes,
        malloc_bytes: malloc.map(|_| both - heap_bytes),
        stack_bytes: Some(stack_bytes),
        own_bytes,
        file_bytes: Some(file_bytes),
        other_bytes: anonymous_bytes,
        anonymous_bytes: malloc.map(|_| anonymous_bytes),
        ..Split::default()
    };
    (split, left)
}

fn share(bytes: u64, part: u64, whole: u64) -> u64 {
    (u128::from(bytes) * u128::from(part.min(whole)) / u128::from(whole.max(1))) as u64
}

/// Takes the allocator's free pages, and its rounding beyond what was reckoned with, from `left`.
fn add_allocator(
    split: &mut Split,
    left: &mut Left,
    parts: &Parts,
    chunks: Option<Chunks>,
    unseen_free: Option<u64>,
) {
    /// How far the rounding of a site's blocks can be from that of their mean size.
    const ROUNDING_ERROR: u64 = 8;
    /// The most that glibc adds to a block, for the modes that do not count blocks.
    const MOST_OVERHEAD: u64 = 32;
    let found = chunks.unwrap_or_default();
    split.own_bytes += left.take(found.own_free_bytes);
    let seen_free = left.take(found.resident_free_bytes);
    let mut rounding = |bytes: u64, blocks: Blocks| match blocks.count {
        0 => left.take(share(found.used * MOST_OVERHEAD, bytes, found.used_bytes)),
        count => left.take(count * ROUNDING_ERROR),
    };
    if parts.glibc_serves_rust {
        split.heap_bytes += rounding(split.heap_bytes, parts.heap);
    }
    if let (Some(bytes), Some(blocks)) = (&mut split.malloc_bytes, parts.malloc) {
        *bytes += rounding(*bytes, blocks);
    }
    let free = seen_free + left.take(unseen_free.unwrap_or(0));
    // Part of a heap is evidence enough if it has much that is free.
    let is_known = unseen_free.is_some() || seen_free > split.bytes / SMALL_SHARE;
    match is_known {
        true => split.allocator_free_bytes = Some(free),
        false => left.0 += free,
    }
    if is_known && chunks.is_some() && seen_free >= free / 2 {
        split.pinned_bytes = Some(found.pinned_bytes.min(free));
        split.free_stretches = Some(found.holes);
    }
}
