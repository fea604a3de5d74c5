//! Measures the parts of the resident set. No thread of the program waits for it.
//!
//! The parts are measured one after the other while the program runs, so they need not add up.

mod glibc;
mod regions;

pub use glibc::{Chunks, Heaps};

use crate::data::raw::{DomainId, SiteId};
use crate::ledger::LEDGER;
use crate::record::{hooks, malloc, state};
use crate::{store, sys, unwind};
use regions::{Kind, Regions, resident};
use std::collections::BTreeMap;
use std::ops::Range;

/// The live bytes of Rust's heap and, if it is recorded, of C's.
pub fn live_bytes() -> (u64, Option<u64>) {
    let live = |domain| LEDGER.live_bytes(domain).max(0) as u64;
    (live(DomainId::HOST), malloc::heap_domain().map(live))
}

/// The highest that each has been since the timeline's last point.
pub fn high_bytes() -> (u64, u64) {
    let high = |domain| LEDGER.high(domain);
    (high(DomainId::HOST), malloc::heap_domain().map_or(0, high))
}

/// The live blocks of one heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Blocks {
    /// How many there are. Zero where the mode has no sites.
    pub count: u64,
    /// The bytes of their pages that are not resident.
    pub untouched_bytes: u64,
    /// What glibc adds to them in headers and rounding, if it serves them.
    pub overhead_bytes: u64,
    /// What memprof's tags add to that.
    pub tag_bytes: u64,
}

/// The live mappings that one site made of one file, or of none.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapped {
    /// Where they were made.
    pub site: SiteId,
    /// Absent for anonymous memory.
    pub path: Option<String>,
    /// Their address space.
    pub mapped_bytes: u64,
    /// Absent if it could not be measured.
    pub resident_bytes: Option<u64>,
}

/// One look at the process.
pub struct Parts {
    /// The resident bytes of each mapped file that could be measured. Those of a program or a
    /// library include its statics.
    pub files: BTreeMap<String, u64>,
    /// The part of those which the kernel counts as anonymous.
    pub copied_bytes: u64,
    /// The resident bytes of the threads' stacks.
    pub stack_bytes: u64,
    /// memprof's tables, and its blocks on the heap.
    pub own_bytes: u64,
    /// Rust's blocks.
    pub heap: Blocks,
    /// C's, if they are recorded.
    pub malloc: Option<Blocks>,
    /// What the program mapped, if that is recorded.
    pub mappings: Vec<Mapped>,
    /// Whether Rust's blocks come from glibc.
    pub glibc_serves_rust: bool,
    /// glibc's heaps.
    pub glibc: Heaps,
    /// Where a mapping of glibc's for a large block may begin.
    starts: Vec<usize>,
}

impl Parts {
    /// `file_bytes` is what the kernel counts for files and shared memory. It allocates. `None` if
    /// nothing is recorded, or the system does not list the mappings.
    pub fn measure(file_bytes: u64) -> Option<Self> {
        state::is_recording().then_some(())?;
        let regions = Regions::read()?;
        let mut mapped = BTreeMap::new();
        let (files, copied_bytes) = files(&regions, file_bytes, &mut mapped);
        let glibc = Heaps::find(&regions);
        let glibc_serves_rust = glibc.serve_rust();

        // The kernel may list any of these as one mapping with the stack below it.
        let mut known = Vec::from_iter(store::mapped_ranges());
        let mut starts = Vec::from_iter(known.iter().map(|it| it.end));
        for (site, pages, _) in malloc::live_mappings().filter(|it| !it.2) {
            let parts = regions.within(pages.clone());
            let anonymous = parts.filter(|it| !matches!(it.1, Kind::Inaccessible | Kind::File(_)));
            let bytes = anonymous.map(|it| resident(&it.0)).sum();
            add_mapping(&mut mapped, (site, None), &pages, Some(bytes));
            known.push(pages);
        }
        let is_exact = state::get() & state::EXACT != 0;
        let tag_bytes = u64::from(is_exact) * hooks::Hooks::current().trailer_bytes() as u64;
        let heap = blocks(DomainId::HOST, glibc_serves_rust, tag_bytes, &mut known);
        let is_glibcs = glibc.exist();
        let malloc = (malloc::heap_domain())
            .map(|domain| blocks(domain, is_glibcs, malloc::tag_bytes(), &mut known));
        known.sort_unstable_by_key(|it| it.start);

        let of_kind = |kind| {
            regions
                .all
                .iter()
                .filter(move |it| it.1 == kind)
                .map(|it| &it.0)
        };
        let stacks = of_kind(Kind::Stack).filter(|it| glibc.arena_at(it.start).is_none());
        let stack_bytes = stacks.map(|stack| {
            let next = known.get(known.partition_point(|it| it.start < stack.start));
            resident(&(stack.start..next.map_or(stack.end, |it| it.start.min(stack.end))))
        });
        starts.extend(of_kind(Kind::Anonymous).map(|it| it.start));
        let describe =
            |((site, path), (mapped_bytes, resident_bytes)): ((_, Option<usize>), _)| Mapped {
                site,
                path: path.map(|at| regions.paths[at].clone()),
                mapped_bytes,
                resident_bytes,
            };
        Some(Self {
            files,
            copied_bytes,
            stack_bytes: stack_bytes.sum(),
            own_bytes: store::resident_bytes() + hooks::own_heap_bytes(),
            heap,
            malloc,
            mappings: mapped.into_iter().map(describe).collect(),
            glibc_serves_rust,
            glibc,
            starts,
        })
    }

    /// The bytes of the blocks that glibc has mapped one by one.
    pub fn mapped_chunk_bytes(&mut self) -> u64 {
        self.starts.sort_unstable();
        self.starts.dedup();
        let starts = self.starts.iter();
        starts.map(|&start| self.glibc.mapped_chunks(start)).sum()
    }
}

/// The mapped and the resident bytes, by site and by position among the paths.
type Mappings = BTreeMap<(SiteId, Option<usize>), (u64, Option<u64>)>;

fn add_mapping(
    mappings: &mut Mappings,
    key: (SiteId, Option<usize>),
    pages: &Range<usize>,
    resident: Option<u64>,
) {
    let sums = mappings.entry(key).or_insert((0, Some(0)));
    *sums = (
        sums.0 + pages.len() as u64,
        sums.1.zip(resident).map(|(a, b)| a + b),
    );
}

/// The resident bytes by path, and those of them that are anonymous.
fn files(
    regions: &Regions,
    shared_bytes: u64,
    mapped: &mut Mappings,
) -> (BTreeMap<String, u64>, u64) {
    let mut tracked = Vec::from_iter(malloc::live_mappings());
    tracked.sort_unstable_by_key(|it| it.1.start);
    // Each file's region is cut where the program's own mappings end.
    let (mut parts, mut owners) = (Vec::new(), Vec::new());
    for (region, kind) in &regions.all {
        let (Kind::File(path), mut start) = (*kind, region.start) else {
            continue;
        };
        while start < region.end {
            let next = tracked.get(tracked.partition_point(|it| it.1.end <= start));
            let (site, end) = match next {
                Some((site, pages, _)) if pages.start <= start => (Some(*site), pages.end),
                Some((_, pages, _)) => (None, pages.start),
                None => (None, region.end),
            };
            let end = end.clamp(start + 1, region.end);
            parts.push(start..end);
            owners.push((path, site));
            start = end;
        }
    }
    let (mut files, mut copied_bytes) = (BTreeMap::<String, u64>::new(), 0);
    let mut add = |path: usize, bytes| match files.get_mut(&regions.paths[path]) {
        Some(sum) => *sum += bytes,
        None => _ = files.insert(regions.paths[path].clone(), bytes),
    };
    let pages = regions::file_pages(&parts, shared_bytes);
    for ((part, (path, site)), pages) in parts.iter().zip(owners).zip(pages) {
        let bytes = pages.map(|it| it.shared + it.copied);
        copied_bytes += pages.map_or(0, |it| it.copied);
        add(path, bytes.unwrap_or(0));
        if let Some(site) = site {
            add_mapping(mapped, (site, Some(path)), part, bytes);
        }
    }
    // Statics that start as zeros follow the last part of their module that is in its file.
    for span in unwind::modules()
        .iter()
        .map(|it| it.start as usize..it.end as usize)
    {
        let mut parts = regions.within(span.start..span.end.next_multiple_of(sys::page_size()));
        if let Some((_, Kind::File(path))) = parts.next()
            && let Some((statics, Kind::Anonymous)) = parts.last()
        {
            let bytes = resident(&statics);
            copied_bytes += bytes;
            add(path, bytes);
        }
    }
    (files, copied_bytes)
}

/// Adds the large blocks to `known`.
fn blocks(domain: DomainId, is_glibcs: bool, tag: u64, known: &mut Vec<Range<usize>>) -> Blocks {
    let mut untouched_bytes = 0;
    for (block, stands_for) in LEDGER.large_blocks(domain) {
        let absent = sys::absent_bytes(block.start, block.len()).unwrap_or(0);
        untouched_bytes += (absent as f64 * stands_for) as u64;
        known.push(block);
    }
    let served = |size| {
        if is_glibcs {
            glibc::chunk_size(size)
        } else {
            size
        }
    };
    let mut sums = [0_i64; 3];
    LEDGER.each_live(domain, |count, bytes| {
        let mean = bytes.checked_div(count).unwrap_or(0).max(0) as u64;
        let each = [1, served(mean) - mean, served(mean + tag) - served(mean)];
        (0..3).for_each(|at| sums[at] += count * each[at] as i64);
    });
    let [count, overhead_bytes, tag_bytes] = sums.map(|sum| sum.max(0) as u64);
    Blocks {
        count,
        untouched_bytes,
        overhead_bytes,
        tag_bytes,
    }
}
