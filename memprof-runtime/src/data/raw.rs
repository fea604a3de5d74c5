//! The raw snapshot: plain data copied out of the ledger, with addresses but no symbol names.
//!
//! Times are nanoseconds since recording started.

pub use super::heap::{HeldBlocks, Root, RootKind, Scan};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the table that this id belongs to.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A position in [`Snapshot::domains`].
    DomainId;
    /// A position in [`Snapshot::modules`].
    ModuleId;
    /// A position in [`Snapshot::frames`].
    FrameId;
    /// A position in [`Snapshot::stacks`].
    StackId;
    /// A position in [`Snapshot::threads`].
    ThreadNameId;
    /// A position in [`Snapshot::scopes`].
    ScopeId;
    /// A position in [`Snapshot::scope_paths`].
    ScopePathId;
    /// A position in [`Snapshot::sites`].
    SiteId;
    /// What the program said of a block, such as its purpose. The profile has the table. Zero says
    /// nothing.
    MarkId;
}

impl DomainId {
    /// The heap.
    pub const HOST: Self = Self(0);
}

impl StackId {
    /// The root of every whole stack. By itself: no stack was recorded.
    pub const ROOT: Self = Self(0);
    /// The root of every stack whose outermost frames are missing.
    pub const CUT: Self = Self(1);

    /// Whether this is [`Self::ROOT`] or [`Self::CUT`], which have no frame and no parent.
    pub const fn is_root(self) -> bool {
        self.0 <= Self::CUT.0
    }
}

impl ScopePathId {
    /// Outside every scope. It has no scope and no parent.
    pub const NONE: Self = Self(0);
}

/// What is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Every allocation, with its full stack.
    #[default]
    Exact,
    /// Exact totals and scope figures, and stacks for a byte-weighted sample.
    Sampled,
    /// Exact totals and scope figures, and no stacks.
    Counters,
    /// Nothing: no thread, no handler, no file.
    Off,
}

impl Mode {
    /// The word for this mode in `MEMPROF_MODE` and in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Sampled => "sampled",
            Self::Counters => "counters",
            Self::Off => "off",
        }
    }
}

/// Everything that the ledger knows at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// What was recorded. It decides what the host's [`Site`]s hold: exact figures, estimates, or
    /// (in `counters`) no site at all. So it does for C's heap. The sites of other domains are
    /// exact in every mode.
    pub mode: Mode,
    /// In `sampled`, the mean distance between samples. The standard error of an estimate of `b`
    /// bytes, for one site or any sum of sites, is at most `sqrt(b * sample_bytes)`.
    pub sample_bytes: Option<u64>,
    /// When the cumulative figures were last reset, or zero.
    pub since_ns: u64,
    /// When this snapshot was taken.
    pub taken_ns: u64,
    /// The kinds of memory. The first is the host.
    pub domains: Vec<Domain>,
    /// The executable, then the libraries that were loaded at some time.
    pub modules: Vec<Module>,
    /// The distinct return addresses.
    pub frames: Vec<Frame>,
    /// The tree of call stacks. The first two are the roots; a parent comes before its children.
    pub stacks: Vec<StackNode>,
    /// The distinct thread names.
    pub threads: Vec<String>,
    /// The distinct scope names, with their per-call figures.
    pub scopes: Vec<Scope>,
    /// The tree of nested scopes. The first is the root; a parent comes before its children.
    pub scope_paths: Vec<ScopePath>,
    /// Host allocations by scope path and thread name, exact in every mode.
    pub tallies: Vec<Tally>,
    /// The figures of each site. Some sites have none: they only name a place.
    pub sites: Vec<Site>,
    /// The largest blocks of every domain, live or freed, largest first.
    pub blocks: Vec<Block>,
    /// Totals over time.
    pub timeline: Timeline,
    /// The live bytes of the largest sites over time, oldest first.
    pub history: Vec<HistoryPoint>,
    /// What memprof itself holds. It is in no other figure.
    pub own_memory: OwnMemory,
    /// The limits that were passed.
    pub limits: Vec<LimitPassed>,
    /// The scans of the heap that are kept, oldest first.
    pub scans: Vec<Scan>,
}

/// The totals of one kind of memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    /// `host`, `gpu:0`, or a name that the user declared.
    pub name: String,
    /// Successful allocations, reallocs included.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// Allocated and not yet freed.
    pub live_bytes: u64,
    /// The highest live bytes. Where sites are exact, their shares add up to it.
    pub peak_bytes: u64,
    /// When the peak was reached, to within one step of the timeline.
    pub peak_ns: u64,
    /// By how much the true peak can differ from `peak_bytes`. Zero means exact.
    pub peak_error_bytes: u64,
    /// Why frees cannot be seen, if so. Live, peak and growth are then absent, here and in the
    /// domain's sites, whatever their fields hold.
    pub frees_unseen: Option<String>,
    /// Whether it is one of the two that `track_malloc!` adds.
    pub interposed: Option<Interposed>,
}

/// The functions of C's that a domain's blocks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interposed {
    /// The `malloc` family. The mode decides what its sites hold, as it does for the host's.
    Malloc,
    /// `mmap`. Its bytes are address space, which need not be resident.
    Mmap,
}

impl Snapshot {
    /// Whether this is Rust's heap or C's, whose sites are exact only in the mode `exact`.
    pub fn is_heap(&self, id: DomainId) -> bool {
        let interposed = self.domains.get(id.index()).and_then(|it| it.interposed);
        id == DomainId::HOST || interposed == Some(Interposed::Malloc)
    }
}

/// An executable or a shared library.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// Where it was loaded from.
    pub path: String,
    /// Its GNU build id. Empty if it has none.
    pub build_id: Vec<u8>,
    /// What the loader added to the addresses in the file.
    pub bias: u64,
    /// Where its loaded segments start in memory.
    pub start: u64,
    /// Where they end.
    pub end: u64,
}

/// A return address. The call is the instruction before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// Absent for generated code, and on platforms where modules are not listed.
    pub module: Option<ModuleId>,
    /// The address as the module's file gives it, or without a module the address in memory.
    pub offset: u64,
}

/// A call stack: its innermost frame, and the stack of that frame's caller.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StackNode {
    /// The caller's stack.
    pub parent: StackId,
    /// The innermost frame.
    pub frame: FrameId,
}

/// A scope inside its enclosing scopes. Under recursion a scope can be in a path twice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ScopePath {
    /// The enclosing scopes.
    pub parent: ScopePathId,
    /// The innermost scope.
    pub scope: ScopeId,
}

/// The per-call figures of a scope, for the host and with its children.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// Its name.
    pub name: String,
    /// Calls that began, ended or not.
    pub calls: u64,
    /// The largest call peak.
    pub call_peak_bytes: u64,
    /// Wall-clock nanoseconds of the calls that ended.
    pub durations: Distribution,
    /// Bytes allocated by each call that ended.
    pub bytes_per_call: Distribution,
    /// Calls whose futures were dropped before they completed. They count as ended too. Absent in
    /// a profile from before they were counted.
    pub cancelled_calls: Option<u64>,
    /// Calls that counted the work of every thread.
    pub all_threads_calls: u64,
    /// Those of them that ran at the same time as another such call, and not inside it.
    pub shared_calls: u64,
    /// The most that the heap gained outside any scope during one call.
    pub unscoped_bytes: u64,
    /// How much more other threads and tasks had freed than allocated when the call peak was set.
    pub freed_elsewhere_bytes: u64,
    /// Empty unless a call asked for them.
    pub cpu_events: Vec<CpuEventCount>,
}

/// Something that the processor or the kernel counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuEvent {
    /// Of the last level of cache.
    CacheMisses,
    /// Of the data TLB, by reads.
    TlbMisses,
    /// Minor and major.
    PageFaults,
}

impl CpuEvent {
    /// In the order of their numbers.
    pub const ALL: [Self; 3] = [Self::CacheMisses, Self::TlbMisses, Self::PageFaults];
}

/// Why an event was not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncounted {
    /// The system has no `perf_event_open`.
    Unsupported,
    /// The process may not use it.
    Refused,
    /// The machine has no counter for the event.
    NoCounter,
    /// The process had no file descriptor left.
    NoDescriptor,
    /// The counter did not run all the time, or the program closed it.
    Lost,
}

impl Uncounted {
    pub(crate) const ALL: [Self; 5] = [
        Self::Unsupported,
        Self::Refused,
        Self::NoCounter,
        Self::NoDescriptor,
        Self::Lost,
    ];
}

/// How often an event happened in the calls of a scope that asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuEventCount {
    /// Which.
    pub event: CpuEvent,
    /// The sum over the calls in which it was counted.
    pub count: u64,
    /// Why it was not counted in some call, if so.
    pub uncounted: Option<Uncounted>,
}

/// A histogram with its exact sum and extremes. All are zero if it is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    /// The smallest value.
    pub min: u64,
    /// The largest value.
    pub max: u64,
    /// The sum of the values.
    pub sum: u64,
    /// The values, each rounded up by at most an eighth.
    pub histogram: Histogram,
}

/// Pairs of a bucket's inclusive upper bound and its count, ascending, with no empty bucket.
pub type Histogram = Vec<(u64, u64)>;

/// What threads of one name allocated on the host directly in one scope path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// The scopes that were open.
    pub path: ScopePathId,
    /// The thread name.
    pub thread: ThreadNameId,
    /// Successful allocations.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
}

/// What tells one site from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The kind of memory.
    pub domain: DomainId,
    /// The call stack. Its innermost frames are the allocator's and memprof's.
    pub stack: StackId,
    /// The scopes that were open.
    pub path: ScopePathId,
    /// The name of the allocating thread.
    pub thread: ThreadNameId,
    /// What was said of the blocks. If that was said after they were made, this site has their
    /// live figures and lifetimes, and its twin with the earlier mark has their allocations.
    pub mark: MarkId,
}

/// The figures of one site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// Which site this is.
    pub place: Place,
    /// Successful allocations, reallocs included.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// Blocks that are live.
    pub live_blocks: u64,
    /// Their bytes.
    pub live_bytes: u64,
    /// Blocks that were live at the domain's peak.
    pub blocks_at_peak: u64,
    /// Their bytes.
    pub bytes_at_peak: u64,
    /// Allocations by size, each rounded up by at most an eighth.
    pub sizes: Histogram,
    /// Freed blocks by nanoseconds from first allocation to free, rounded up to a power of two.
    /// Estimated from the timed blocks; see [`super::limits::TIMED_STRIDE`]. A block that was
    /// reallocated counts at the site of its last realloc.
    pub lifetimes: Histogram,
    /// Live *bytes* by age in nanoseconds, rounded up to a power of two. Estimated likewise.
    pub live_ages: Histogram,
    /// What its reallocs did. Absent if it made none.
    pub reallocs: Option<Box<Reallocs>>,
    /// Bytes between the end of each block and the next multiple of its alignment, summed over
    /// the allocations that asked for more than 16.
    pub padding_bytes: u64,
    /// The times between which it allocated, to within one point of the history. Absent if it
    /// never did, and in profiles of format version 1.
    pub allocating_ns: Option<(u64, u64)>,
}

/// The first fields of a [`Site`], which are a third of its size.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs)]
pub struct SiteTotals {
    pub place: Place,
    pub allocations: u64,
    pub allocated_bytes: u64,
    pub live_blocks: u64,
    pub live_bytes: u64,
    pub blocks_at_peak: u64,
    pub bytes_at_peak: u64,
}

impl From<&SiteTotals> for Site {
    fn from(it: &SiteTotals) -> Self {
        Self {
            place: it.place,
            allocations: it.allocations,
            allocated_bytes: it.allocated_bytes,
            live_blocks: it.live_blocks,
            live_bytes: it.live_bytes,
            blocks_at_peak: it.blocks_at_peak,
            bytes_at_peak: it.bytes_at_peak,
            ..Self::default()
        }
    }
}

/// The reallocs of one site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reallocs {
    /// How many of the site's allocations were reallocs.
    pub count: u64,
    /// How many of those made the block larger.
    pub grown: u64,
    /// The sizes that the blocks had before they grew: what may have been copied.
    pub outgrown_bytes: u64,
    /// Blocks, freed or live, whose last realloc was here, by their number of reallocs.
    /// Estimated from the timed blocks.
    pub chain_lengths: Histogram,
    /// The same blocks by their final size.
    pub final_sizes: Histogram,
}

/// One large block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Block {
    /// The site that last allocated or resized it.
    pub site: SiteId,
    /// Its last size.
    pub bytes: u64,
    /// Its size when it was first listed.
    pub first_bytes: u64,
    /// How often it was resized since.
    pub resizes: u32,
    /// When it was made, or when it grew large enough to be listed.
    pub made_ns: u64,
    /// When it was last resized.
    pub resized_ns: Option<u64>,
    /// When it was freed.
    pub freed_ns: Option<u64>,
    /// Bytes in whole pages that were not resident when it was freed or, if it is live, now.
    /// Absent for other domains, for small blocks and where the system cannot tell.
    pub untouched_bytes: Option<u64>,
}

/// Totals over time, thinned to a bounded number of points.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// When each point was taken, ascending. The last is the snapshot itself.
    pub times_ns: Vec<u64>,
    /// The figures. Each has one value for each time.
    pub series: Vec<Series>,
}

/// One figure over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The domain that it describes.
    pub domain: DomainId,
    /// Which figure it is.
    pub gauge: Gauge,
    /// Bytes, or nothing where the figure was not known.
    pub values: Vec<Option<u64>>,
}

/// A figure on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gauge {
    /// Live bytes at that time.
    Live,
    /// The highest live bytes since the point before.
    High,
    /// The resident set of the process.
    Resident,
    /// What a GPU's allocator has handed out.
    Allocated,
    /// What a GPU's allocator holds from the driver.
    Reserved,
    /// What the driver says that the process uses.
    DriverUsage,
    /// What the driver says that the process may use.
    DriverBudget,
    /// Staging memory for uploads to a GPU.
    Staging,
    /// GPU memory that the program dropped but that is not released.
    Retained,
    /// No bytes, but the number of live threads that have allocated or freed.
    Threads,
}

/// The live bytes of the largest sites at one time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HistoryPoint {
    /// When it was taken.
    pub time_ns: u64,
    /// The name of the checkpoint that asked for it, if one did.
    pub checkpoint: Option<String>,
    /// Live bytes by site, in the order of the ids.
    pub live_bytes: Vec<(SiteId, u64)>,
    /// A site that is not listed held at most this much.
    pub unlisted_at_most: u64,
    /// The sites that are not listed, or a sample of them in which each stands for others too. In
    /// the order of the ids.
    pub smaller: Vec<(SiteId, u64)>,
    /// The most that a site of that sample stands for. Zero if no site is left out.
    pub smaller_threshold: u64,
    /// The live bytes of each domain, exact in every mode.
    pub domain_bytes: Vec<u64>,
    /// Absent, like the three before it, in profiles of format version 1.
    pub work: Option<Work>,
}

/// What the program has done since recording started, in all domains. A reset does not change it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// The time that has passed, with each idle spell cut to a tenth of a second.
    pub active_ns: u64,
    /// The processor time of its threads, without memprof's. Absent where it is not known.
    pub cpu_ns: Option<u64>,
    /// Successful allocations.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
}

/// What memprof itself holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OwnMemory {
    /// Stacks, sites and other tables, which it maps from the system.
    pub table_bytes: u64,
    /// What it has on the program's heap.
    pub heap_bytes: u64,
    /// What the tags behind live blocks cost, once the inner allocator has rounded sizes up.
    pub tag_bytes: u64,
}

/// A stated limit that the program went past.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitPassed {
    /// A fixed word for programs, such as `stack-depth`.
    pub kind: String,
    /// One line for people: the limit, how often it was passed, and what that does to the figures.
    pub message: String,
}
