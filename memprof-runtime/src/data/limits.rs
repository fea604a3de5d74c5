//! The stated limits of recording, and the count of how often each was passed.

use crate::data::raw::LimitPassed;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The deepest stack that is kept whole. A deeper one keeps its innermost frames.
pub const STACK_DEPTH: usize = 512;
/// A site's first blocks are all timed. Later, one in up to this many is, picked at random.
pub const TIMED_STRIDE: u64 = 256;
/// A block of this size or more is always timed, and can be listed by itself.
pub const LARGE_BLOCK_BYTES: usize = 64 << 10;
/// How many of the largest blocks are listed.
pub const LISTED_BLOCKS: usize = 1000;
/// By how much each thread can make the peak wrong, once there is more than one.
pub const PEAK_ERROR_PER_THREAD: u64 = 64 << 10;
/// Domains, the host included.
pub const DOMAINS: usize = 64;
/// Distinct thread names.
pub const THREAD_NAMES: u32 = 1024;
/// Distinct scope names made at run time. Names from the attribute do not count.
pub const RUN_TIME_SCOPE_NAMES: u32 = 1024;
/// Distinct nestings of scopes.
pub const SCOPE_PATHS: u32 = 65_536;
/// Scopes that are open at once on one thread.
pub const OPEN_SCOPES: usize = 65_536;
/// The bytes of a name that are kept.
pub const NAME_BYTES: usize = 1024;
/// Points on the timeline. When it is full, neighbours are merged.
pub const TIMELINE_POINTS: usize = 512;
/// Timed points in the history of sites. When it is full, the least telling one is dropped.
pub const HISTORY_POINTS: usize = 96;
/// Checkpoints in the history of sites.
pub const CHECKPOINTS: usize = 256;
/// The largest sites of each domain that a point of the history lists.
pub const HISTORY_SITES: usize = 256;
/// The smaller sites of each domain that it lists too. Of more, it takes a sample of about this size.
pub const HISTORY_SAMPLE: usize = 512;
/// The size of memprof's tables past which detail folds.
pub const DEFAULT_TABLE_BYTES: u64 = 512 << 20;
/// The live blocks that a scan can take.
pub const SCANNED_BLOCKS: usize = 500_000_000;
/// The nodes of one scan's tree. To fit them, blocks that hold little are summed more coarsely.
pub const SCAN_NODES: usize = 4096;
/// Scans in a profile. The fullest and the last two are always among them.
pub const KEPT_SCANS: usize = 20;

macro_rules! limits {
    ($count:ident; $($(#[$attribute:meta])* $name:ident, $kind:literal, $message:literal;)*) => {
        /// A limit that a program can pass.
        #[derive(Clone, Copy)]
        #[cfg_attr(not(scans), allow(dead_code))]
        pub(crate) enum Limit { $($(#[$attribute])* $name),* }

        #[allow(unused_variables)]
        const ALL: &[fn(u64) -> LimitPassed] =
            &[$(|$count| LimitPassed { kind: $kind.into(), message: format!($message) }),*];
    };
}

// Each limit's name, its word for programs, and what the report says once it is passed.
limits! {
    count;
    StackDepth, "stack-depth",
        "some stacks were deeper than {STACK_DEPTH} frames; they keep their innermost frames and are marked as cut";
    BrokenStack, "stack-unreadable",
        "some stacks pass through code without unwind tables; they end there and are marked as cut";
    TableBytes, "own-memory",
        "memprof's tables reached MEMPROF_MAX_MEMORY; later stacks are folded into their callers, later scopes and thread names may be folded too, and totals stay exact";
    Domains, "domains",
        "there were more than {DOMAINS} domains; the later ones are not recorded";
    ThreadNames, "thread-names",
        "there were more than {THREAD_NAMES} thread names; the later ones are folded into (other threads)";
    ScopeNames, "scope-names",
        "more than {RUN_TIME_SCOPE_NAMES} scope names were made at run time; the later ones are folded into (other scopes)";
    ScopePaths, "scope-paths",
        "scopes nested in more than {SCOPE_PATHS} ways; the later nestings count for the inner scope alone";
    OpenScopes, "open-scopes",
        "more than {OPEN_SCOPES} scopes were open on one thread; the inner ones count for their parent";
    NameBytes, "name-length",
        "some names were longer than {NAME_BYTES} bytes and are cut there";
    Checkpoints, "checkpoints",
        "there were more than {CHECKPOINTS} checkpoints; an evenly spaced part of them is kept, and the last";
    BlockBytes, "block-size",
        "some blocks were recorded with over 1 PiB; each counts as 1 PiB";
    #[cfg_attr(interposes, expect(dead_code))]
    MallocUnsupported, "malloc-unsupported",
        "track_malloc! records nothing here: it needs Linux with a dynamically linked glibc, on x86-64 or 64-bit ARM";
    #[cfg_attr(not(interposes), expect(dead_code))]
    MallocOverridden, "malloc-overridden",
        "track_malloc! records nothing: the program links a malloc of its own, or the macro is not in the executable";
    Unlisted, "unlisted",
        "there was no memory to list some live blocks, so scans leave them out";
    Scan, "scan",
        "some scans were given up: there was no memory for them, or more than {SCANNED_BLOCKS} blocks were live";
    ForeignFree, "foreign-free",
        "Rust freed blocks that it had not allocated, or gave a wrong size, or wrote past a block's end; live bytes and the peak may be too low. Look for Box::from_raw, CString::from_raw or Vec::from_raw_parts on memory from C";
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    SharedStd, "shared-std",
        "std is a shared library here, and what it allocates or frees may bypass memprof, so every figure may be wrong; build without -C prefer-dynamic";
    Lost, "lost",
        "{count} events were not recorded: memprof had no memory for its tables";
}

static PASSED: [AtomicU64; ALL.len()] = [const { AtomicU64::new(0) }; ALL.len()];

impl Limit {
    /// Notes that the limit was passed.
    #[cold]
    pub(crate) fn pass(self) {
        let passed = &PASSED[self as usize];
        // PERF: only losses are counted. The rest can recur on every allocation of every thread,
        // so they leave the cache line unwritten.
        if matches!(self, Self::Lost) || passed.load(Relaxed) == 0 {
            passed.fetch_add(1, Relaxed);
        }
    }
}

/// The limits that were passed so far.
pub(crate) fn passed() -> Vec<LimitPassed> {
    let counts = PASSED.iter().map(|count| count.load(Relaxed));
    let passed = counts.zip(ALL).filter(|&(count, _)| count > 0);
    passed.map(|(count, describe)| describe(count)).collect()
}
