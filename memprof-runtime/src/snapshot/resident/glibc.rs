//! What glibc's `malloc` has in use and what it holds free, read from the headers of its chunks.
//!
//! `mallinfo2` would hold each arena's lock while it goes through the free lists, for seconds in a
//! large heap. Here the kernel does the reading and nothing is locked. The program may change a
//! chunk meanwhile; where the headers then stop making sense, the rest of that heap is left out.
//!
//! ```text
//!   | size of the chunk before, if that is free | size, with flags | contents ... | next chunk
//! ```

use super::regions::{Kind, Regions, resident};
use crate::sys::{self, proc_file::ProcFile};
use std::ops::Range;

/// Whether the layout is the one that is known here.
const IS_KNOWN: bool = cfg!(all(target_env = "gnu", target_pointer_width = "64"));
/// Each heap of a thread's arena starts at a multiple of this, with a header.
const HEAP_ALIGN: usize = 64 << 20;
const SMALLEST_CHUNK: usize = 32;
/// Chunks up to this size wait in fast bins, without limit, and still look in use.
const LARGEST_FAST_CHUNK: usize = 160;
const BEFORE_IN_USE: usize = 1;
const IS_MAPPED: usize = 2;

/// The size of the chunk that serves a request.
pub(super) fn chunk_size(request: u64) -> u64 {
    (request.saturating_add(8 + 15) & !15).max(SMALLEST_CHUNK as u64)
}

/// What was found in glibc's heaps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chunks {
    /// How many are in use.
    pub used: u64,
    /// Their bytes, with headers and rounding, resident or not.
    pub used_bytes: u64,
    /// The bytes of the free ones, resident or not.
    pub free_bytes: u64,
    /// The resident part of that, but for memprof's.
    pub resident_free_bytes: u64,
    /// The part of that in pages which a chunk in use shares, so that they cannot be given back.
    pub pinned_bytes: u64,
    /// How many stretches of free chunks there are.
    pub holes: u64,
    /// Resident and free in the arena of memprof's thread.
    pub own_free_bytes: u64,
    /// Resident bytes that were not gone through.
    pub unread_bytes: u64,
}

/// glibc's heaps, and the means to read them.
pub struct Heaps {
    memory: Option<ProcFile>,
    /// In order of address, each with the address of its arena. That is zero for the main one.
    all: Vec<(Range<usize>, usize)>,
    page: Vec<u8>,
    page_start: usize,
    pages_left: u64,
    /// Whether a page must be asked for first, so that reading does not bring it in.
    is_careful: bool,
}

impl Heaps {
    pub(super) fn find(regions: &Regions) -> Self {
        let mut heaps = Self {
            memory: IS_KNOWN.then(|| ProcFile::open("mem")).flatten(),
            all: Vec::new(),
            page: vec![0; sys::page_size()],
            page_start: 0,
            pages_left: u64::MAX,
            is_careful: true,
        };
        for (range, kind) in regions.all.iter().filter(|_| IS_KNOWN) {
            match kind {
                Kind::Heap => heaps.all.push((range.clone(), 0)),
                Kind::Anonymous | Kind::Stack => {
                    let first = range.start.next_multiple_of(HEAP_ALIGN);
                    for start in (first..range.end).step_by(HEAP_ALIGN) {
                        let heap = heaps.heap_at(start);
                        heaps.all.extend(heap);
                    }
                }
                _ => {}
            }
        }
        heaps
    }

    /// Its header has its arena, the heap before it, its size, and its accessible size.
    fn heap_at(&mut self, start: usize) -> Option<(Range<usize>, usize)> {
        let [arena, before, size, accessible] = [0, 8, 16, 24].map(|at| self.word(start + at));
        let (arena, size) = (arena?, size?);
        // Any mapping may have anything here, such as a thread's stack or the program's numbers.
        let is_heap = (32..=64).contains(&(arena % HEAP_ALIGN))
            && before?.is_multiple_of(HEAP_ALIGN)
            && (1..=accessible?).contains(&size)
            && size.is_multiple_of(self.page.len())
            && accessible? <= HEAP_ALIGN;
        is_heap.then(|| (start..start + size, arena))
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        let start = address & !(self.page.len() - 1);
        if start != self.page_start {
            self.pages_left = self.pages_left.checked_sub(1)?;
            self.page_start = 0;
            (!self.is_careful || resident(&(start..start + self.page.len())) > 0).then_some(())?;
            let read = self.memory.as_ref()?.read_at(start as u64, &mut self.page);
            (read.ok()? == self.page.len()).then_some(())?;
            self.page_start = start;
        }
        Some(usize::from_ne_bytes(
            *self.page[address - start..].first_chunk()?,
        ))
    }

    /// The arena whose heap has this address.
    pub(super) fn arena_at(&self, address: usize) -> Option<usize> {
        let heap = self
            .all
            .get(self.all.partition_point(|it| it.0.end <= address))?;
        heap.0.contains(&address).then_some(heap.1)
    }

    pub(super) fn exist(&self) -> bool {
        !self.all.is_empty()
    }

    /// Whether the calling thread's Rust blocks come from these heaps.
    pub(super) fn serve_rust(&self) -> bool {
        self.own_arena().is_some()
    }

    fn own_arena(&self) -> Option<usize> {
        self.arena_at(self.page.as_ptr().addr())
    }

    /// The resident bytes of all the heaps.
    pub fn resident_bytes(&self) -> u64 {
        self.all.iter().map(|(range, _)| resident(range)).sum()
    }

    /// Goes through the chunks, in up to `most_pages` pages and while `goes_on` says so. `None` if
    /// they cannot be read. The free chunks in the calling thread's arena count as memprof's if it
    /// `is_own_thread`.
    pub fn chunks(
        &mut self,
        most_pages: u64,
        (has_swap, is_own_thread): (bool, bool),
        goes_on: fn() -> bool,
    ) -> Option<Chunks> {
        self.memory.as_ref()?;
        (self.pages_left, self.is_careful) = (most_pages, has_swap);
        let own_arena = self.own_arena().filter(|&it| it != 0 && is_own_thread);
        let mut chunks = Chunks::default();
        for (heap, arena) in self.all.clone() {
            let before = chunks;
            let stop = self.walk(&heap, &mut chunks, goes_on);
            chunks.unread_bytes += resident(&(stop..heap.end));
            if Some(arena) == own_arena {
                chunks.own_free_bytes += chunks.resident_free_bytes - before.resident_free_bytes;
                chunks.resident_free_bytes = before.resident_free_bytes;
                (chunks.pinned_bytes, chunks.holes) = (before.pinned_bytes, before.holes);
            }
        }
        Some(chunks)
    }

    /// The size and flags of the chunk at `at`, if it can be one.
    fn header(&mut self, at: usize, heap: &Range<usize>) -> Option<(usize, usize)> {
        let word = self.word(at + 8)?;
        let size = word & !7;
        let fits = size.is_multiple_of(16) && (SMALLEST_CHUNK..=heap.end - at).contains(&size);
        (fits && word & IS_MAPPED == 0).then_some((size, word & 7))
    }

    /// It follows the heap's header and perhaps the arena, whose sizes depend on glibc's version.
    fn first_chunk(&mut self, heap: &Range<usize>) -> Option<usize> {
        let is_careful = std::mem::replace(&mut self.is_careful, true);
        let first = (heap.start..heap.start + 4000).step_by(16).find(|&first| {
            let starts = self.header(first, heap);
            let next = |at: usize, _| match is_end(at, heap) {
                true => Some(at),
                false => Some(at + self.header(at, heap)?.0),
            };
            starts.is_some_and(|(_, flags)| flags & BEFORE_IN_USE != 0)
                && (0..4).try_fold(first, next).is_some()
        });
        self.is_careful = is_careful;
        first
    }

    /// Returns how far it came.
    fn walk(&mut self, heap: &Range<usize>, chunks: &mut Chunks, goes_on: fn() -> bool) -> usize {
        let Some(mut at) = self.first_chunk(heap) else {
            return heap.start;
        };
        let (mut hole_start, mut steps) = (at, 0_u32);
        while let Some((size, _)) = self.header(at, heap) {
            let (next, is_listed) = (at + size, size <= LARGEST_FAST_CHUNK && self.is_linked(at));
            let is_free = match is_end(next, heap) {
                true => Some(true),
                false => self.is_after_free(next, size),
            };
            steps = steps.wrapping_add(1);
            let Some(is_free) = is_free.filter(|_| steps % 4096 != 0 || goes_on()) else {
                break;
            };
            if !is_free && !is_listed {
                chunks.add_hole(hole_start..at);
                (chunks.used, chunks.used_bytes) =
                    (chunks.used + 1, chunks.used_bytes + size as u64);
                hole_start = next;
            }
            at = next;
            if is_end(at, heap) {
                break;
            }
        }
        chunks.add_hole(hole_start..at);
        at
    }

    fn is_after_free(&mut self, at: usize, size_before: usize) -> Option<bool> {
        if self.word(at + 8)? & BEFORE_IN_USE != 0 {
            return Some(false);
        }
        (self.word(at)? == size_before).then_some(true)
    }

    /// Whether the chunk starts with the link of a fast bin or a thread's cache. From glibc 2.32
    /// that is scrambled with its own address, which no pointer of the program's is.
    fn is_linked(&mut self, at: usize) -> bool {
        let link = self.word(at + 16).map(|word| word ^ (at + 16) >> 12);
        link.is_some_and(|next| next == 0 || next % 16 == 0 && self.arena_at(next).is_some())
    }

    /// The bytes of the chunks that are mappings of their own and lie in a row from `start`.
    pub(super) fn mapped_chunks(&mut self, start: usize) -> u64 {
        (self.pages_left, self.is_careful) = (u64::MAX, true);
        let mut at = start;
        while self.word(at) == Some(0)
            && let Some(word) = self.word(at + 8)
            && word % self.page.len() == IS_MAPPED
            && let Some(next) = at.checked_add(word - IS_MAPPED).filter(|&next| next > at)
            && sys::absent_bytes(next - self.page.len(), self.page.len()).is_some()
        {
            at = next;
        }
        (at - start) as u64
    }
}

/// A heap ends with its top chunk, which is free, and then perhaps with two markers.
fn is_end(at: usize, heap: &Range<usize>) -> bool {
    heap.end - at <= 3 * 16
}

impl Chunks {
    fn add_hole(&mut self, hole: Range<usize>) {
        if hole.is_empty() {
            return;
        }
        let page = sys::page_size();
        let whole_pages = hole.start.next_multiple_of(page)..hole.end / page * page;
        let shared = (hole.len() - whole_pages.len()) as u64;
        self.holes += 1;
        self.free_bytes += hole.len() as u64;
        self.pinned_bytes += shared;
        self.resident_free_bytes += shared + resident(&whole_pages);
    }
}

#[cfg(all(
    test,
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64"
))]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_look_like_the_header_of_a_heap_are_read_without_harm() {
        let mut memory = vec![0_usize; 2 * HEAP_ALIGN / 8];
        let at = memory.as_ptr().align_offset(HEAP_ALIGN);
        let start = memory[at..].as_ptr().addr();
        for (size, is_taken) in [(usize::MAX, false), (40, false), (sys::page_size(), true)] {
            memory[at..at + 1000].fill(49);
            memory[at..at + 4].copy_from_slice(&[48, 0, size, HEAP_ALIGN]);
            std::hint::black_box(&memory);
            let mut heaps = Heaps::find(&Regions::read().unwrap());
            assert_eq!(heaps.arena_at(start).is_some(), is_taken, "{size}");
            assert!(heaps.chunks(1000, (false, false), || true).is_some());
        }
    }
}
