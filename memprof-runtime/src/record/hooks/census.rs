//! The list of live blocks, which is only kept for heap scans.
//!
//! A small block has a slot of one word, with its address and size. Its trailer says which slot,
//! so a free on any thread is one store. A thread fills the vacant slots of one chunk at a time,
//! and a hand goes round the chunks to find it the next. Other blocks are in a map.
//!
//! memprof's threads run on during a scan, and may free a block that it has listed. So the list
//! itself says which blocks are memprof's: their tags may be gone by the time that they are read.

use super::tags;
use crate::data::limits::Limit;
use crate::data::raw::DomainId;
use crate::ledger::LEDGER;
use crate::store::{AddressMap, Arena, Zeroed};
use std::alloc::Layout;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64, compiler_fence};

/// The tag, then the slot's id and the block's birth.
pub(crate) const TRAILER_BYTES: usize = tags::TRAILER_BYTES + 4 + 2;

const CHUNK: u32 = 512;
const NO_SLOT: u32 = u32::MAX;
/// A slot has the address in its low bits, then a bit for `is_opaque`, then the size.
const ADDRESS_BITS: u32 = 47;
/// Marks the address of a block that is memprof's. Only those that are aligned for pointers are listed.
const OWN: u64 = 1;

struct Chunk([AtomicU64; CHUNK as usize]);

// SAFETY: zero is a number.
unsafe impl Zeroed for Chunk {}

/// The blocks that have no trailer, with what a slot has above the address and then `OWN`.
static OTHERS: AddressMap = AddressMap::new();
static CHUNKS: Arena<Chunk> = Arena::new();
/// The next chunk to look for vacant slots in, and how many were seen since the first chunk.
static HAND: AtomicU32 = AtomicU32::new(0);
static VACANT: AtomicU64 = AtomicU64::new(0);
/// How many chunks to add before the hand moves on.
static TO_ADD: AtomicU32 = AtomicU32::new(0);
static HAS_LOST: AtomicBool = AtomicBool::new(false);

/// From this many published bytes on, a free calls `ON_HIGH` first.
static HIGH_BYTES: AtomicI64 = AtomicI64::new(i64::MAX);
static ON_HIGH: OnceLock<fn(usize)> = OnceLock::new();

/// A thread's place in its chunk.
struct Cursor {
    next: Cell<u32>,
    end: Cell<u32>,
    /// How many slots it has filled on this pass.
    filled: Cell<u32>,
    births: Cell<u16>,
    is_resizing: AtomicBool,
    /// A scan asked it to stop while it was resizing.
    owes_stop: AtomicBool,
}

thread_local! {
    static CURSOR: Cursor = const {
        Cursor {
            next: Cell::new(0),
            end: Cell::new(0),
            filled: Cell::new(0),
            births: Cell::new(0),
            is_resizing: AtomicBool::new(false),
            owes_stop: AtomicBool::new(false),
        }
    };
}

#[inline(always)]
fn slot(id: u32) -> Option<&'static AtomicU64> {
    Some(&CHUNKS.get(id / CHUNK)?.0[(id % CHUNK) as usize])
}

impl Cursor {
    #[inline(always)]
    fn fill(&self, entry: u64) -> Option<u32> {
        loop {
            if self.next.get() == self.end.get() {
                self.move_on()?;
            }
            let id = self.next.replace(self.next.get() + 1);
            // Two threads can be in one chunk, since a thread never says that it has left.
            let slot = slot(id)?;
            if slot.load(Relaxed) == 0 && slot.compare_exchange(0, entry, Release, Relaxed).is_ok()
            {
                self.filled.set(self.filled.get() + 1);
                return Some(id);
            }
        }
    }

    /// PERF: short-lived blocks keep vacating the same chunk, which then stays in the cache.
    #[cold]
    fn move_on(&self) -> Option<()> {
        if self.filled.replace(0) < CHUNK / 4 {
            self.end
                .set(next_chunk()?.checked_add(1)?.checked_mul(CHUNK)?);
        }
        self.next.set(self.end.get() - CHUNK);
        Some(())
    }
}

/// After a round in which under a fifth of the slots were vacant, the list grows by a quarter.
fn next_chunk() -> Option<u32> {
    loop {
        if TO_ADD
            .fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1))
            .is_ok()
        {
            return Some(CHUNKS.push()?.0);
        }
        let (at, chunks) = (HAND.fetch_add(1, Relaxed), CHUNKS.len());
        if at < chunks {
            let vacant = CHUNKS
                .get(at)?
                .0
                .iter()
                .filter(|slot| slot.load(Relaxed) == 0)
                .count();
            VACANT.fetch_add(vacant as u64, Relaxed);
            if vacant >= CHUNK as usize / 16 {
                return Some(at);
            }
        } else if HAND.compare_exchange(at + 1, 0, Relaxed, Relaxed).is_ok()
            && VACANT.swap(0, Relaxed) * 5 <= u64::from(chunks) * u64::from(CHUNK)
        {
            TO_ADD.store(chunks / 4 + 1, Relaxed);
        }
    }
}

/// Clears what a small block has gained, from `old_size` on. The pointers of its last owner would
/// else stay in whatever the program leaves uninitialised.
///
/// # Safety
///
/// `block` is live, and the program has not seen those bytes yet.
#[inline]
pub(super) unsafe fn wipe(block: *mut u8, layout: Layout, old_size: usize) {
    /// A larger block may have pages that the program never touches.
    const LARGEST: usize = 2048;
    if layout.align() >= align_of::<usize>() && (old_size..=LARGEST).contains(&layout.size()) {
        // SAFETY: the caller vouches for the bytes.
        unsafe { block.add(old_size).write_bytes(0, layout.size() - old_size) };
    }
}

/// Lists a block that has just got its tag.
///
/// # Safety
///
/// `block` is live. If it fits a trailer, it was padded by `TRAILER_BYTES`.
#[inline]
pub(super) unsafe fn add(block: *mut u8, layout: Layout, is_own: bool) {
    let is_opaque = layout.align() < align_of::<usize>();
    let described = (layout.size() as u64) << 1 | u64::from(is_opaque);
    let (address, own) = (block.expose_provenance() as u64, u64::from(is_own) * OWN);
    // Bytes of memprof's hold nothing of the program's.
    let is_left_out = is_own && is_opaque;
    if tags::fits_trailer(layout) {
        CURSOR.with(|cursor| {
            let id = match address >> ADDRESS_BITS {
                _ if is_left_out => Some(NO_SLOT),
                0 => cursor.fill(described << ADDRESS_BITS | address | own),
                _ => None,
            };
            let birth = cursor.births.replace(cursor.births.get().wrapping_add(1));
            // SAFETY: the caller vouches for the bytes past the end.
            unsafe {
                let after_tag = block.add(layout.size() + tags::TRAILER_BYTES);
                after_tag
                    .cast::<u32>()
                    .write_unaligned(id.unwrap_or_else(lose));
                after_tag.add(4).cast::<u16>().write_unaligned(birth);
            }
        });
    } else if !is_left_out && OTHERS.insert(block.addr(), described << 1 | own).is_none() {
        lose();
    }
}

#[cold]
fn lose() -> u32 {
    HAS_LOST.store(true, Relaxed);
    Limit::Unlisted.pass();
    NO_SLOT
}

/// Takes a block off the list, before it is freed or resized. Live bytes only stop rising there,
/// so that is where a new high is scanned.
///
/// # Safety
///
/// `block` is live, and was listed with the same layout.
#[inline]
pub(super) unsafe fn remove(block: *mut u8, layout: Layout, is_resizing: bool) {
    if LEDGER.published_bytes(DomainId::HOST) >= HIGH_BYTES.load(Relaxed) {
        ON_HIGH
            .get()
            .inspect(|on_high| on_high(block.expose_provenance()));
    }
    if is_resizing {
        begin_resizing();
    }
    if tags::fits_trailer(layout) {
        // SAFETY: `add` wrote the trailer.
        let id = unsafe {
            block
                .add(layout.size() + tags::TRAILER_BYTES)
                .cast::<u32>()
                .read_unaligned()
        };
        slot(id).inspect(|slot| slot.store(0, Release));
    } else {
        OTHERS.remove(block.addr());
    }
}

pub(crate) fn begin_resizing() {
    CURSOR.with(|cursor| cursor.is_resizing.store(true, Relaxed));
    compiler_fence(SeqCst);
}

/// Runs `work`, which holds a lock that a thread may need to finish its realloc. A scan stops this
/// thread only afterwards.
pub(crate) fn unstopped<R>(work: impl FnOnce() -> R) -> R {
    if CURSOR.with(|cursor| cursor.is_resizing.load(Relaxed)) {
        return work();
    }
    begin_resizing();
    let result = work();
    end_resizing();
    result
}

/// The block is listed again.
#[inline]
pub(crate) fn end_resizing() {
    CURSOR.with(|cursor| {
        compiler_fence(SeqCst);
        cursor.is_resizing.store(false, Relaxed);
        compiler_fence(SeqCst);
        if cursor.owes_stop.load(Relaxed) {
            cursor.owes_stop.store(false, Relaxed);
            #[cfg(scans)]
            crate::sys::inspect::stop_signal::send_to_this_thread();
        }
    });
}

#[cfg(scans)]
pub(crate) use for_scans::*;

#[cfg(scans)]
mod for_scans {
    use super::*;
    use crate::ledger::Tag;
    use crate::record::hooks::addresses;
    use std::sync::atomic::Ordering::Acquire;

    /// A live block.
    pub(crate) struct Listed {
        pub(crate) address: usize,
        pub(crate) size: usize,
        /// It is not aligned for pointers.
        pub(crate) is_opaque: bool,
        /// Absent if it is in the block's trailer.
        pub(crate) tag: Option<Tag>,
    }

    pub(crate) fn is_resizing() -> bool {
        CURSOR.with(|cursor| cursor.is_resizing.load(Relaxed))
    }

    /// If this thread is resizing a block, it sends itself the stop signal when that is done.
    pub(crate) fn stop_after_resizing() -> bool {
        let is_resizing = is_resizing();
        CURSOR.with(|cursor| cursor.owes_stop.store(is_resizing, Relaxed));
        is_resizing
    }

    /// `on_high` gets the address of the block that is about to be freed.
    pub(crate) fn on_high(on_high: fn(usize)) {
        _ = ON_HIGH.set(on_high);
    }

    pub(crate) fn set_high_bytes(bytes: i64) {
        HIGH_BYTES.store(bytes, Relaxed);
    }

    pub(crate) fn has_lost_blocks() -> bool {
        HAS_LOST.load(Relaxed)
    }

    /// Visits every live block, until `visit` says `None`. It takes no lock.
    pub(crate) fn each(visit: &mut dyn FnMut(Listed) -> Option<()>) -> Option<()> {
        let listed = |address, described: u64, tag| Listed {
            address,
            size: (described >> 1) as usize,
            is_opaque: described & 1 != 0,
            tag,
        };
        let slots = CHUNKS.iter().flat_map(|chunk| &chunk.0);
        for entry in slots
            .map(|slot| slot.load(Acquire))
            .filter(|&entry| entry != 0)
        {
            let (address, described) = (entry & ((1 << ADDRESS_BITS) - 1), entry >> ADDRESS_BITS);
            // Only an opaque block can be at an odd address.
            visit(match address & OWN & !described {
                OWN => listed((address - OWN) as usize, described, Some(Tag::OWN)),
                _ => listed(address as usize, described, None),
            })?;
        }
        OTHERS.iter().try_for_each(|(address, entry)| {
            let tag = match entry & OWN {
                OWN => Tag::OWN,
                _ => addresses::peek(address),
            };
            visit(listed(address, entry >> 1, Some(tag)))
        })
    }

    /// The tag and the birth in a trailer.
    pub(crate) fn decode(&[a, b, c, d, .., low, high]: &[u8; TRAILER_BYTES]) -> (Tag, u16) {
        (tags::decode([a, b, c, d]), u16::from_ne_bytes([low, high]))
    }
}
