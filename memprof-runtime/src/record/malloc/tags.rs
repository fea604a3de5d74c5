//! Where a C block's size and tag are kept, since `free` is told neither.
//!
//! A small block has them in a trailer: the last word of what the allocator says is usable. The
//! word is scrambled with the block's address, so a block that never came through here is hardly ever
//! taken for one that has a trailer. Every other block is in a table.
//!
//! ```text
//!   block ──> | the size asked for | the allocator's rounding | trailer |
//! ```

use crate::data::limits::{LARGE_BLOCK_BYTES, Limit};
use crate::ledger::Tag;
use crate::store::AddressMap;
use crate::sys::interposer::usable_size;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub(super) const TRAILER_BYTES: usize = size_of::<u64>();
/// No allocator rounds a small block up past this.
const MOST_USABLE: usize = 2 * LARGE_BLOCK_BYTES;
/// A block that the allocator rounds up by this much goes in the table. So of the words that are no
/// trailer, only one in 2^26 looks like one.
const MOST_ROUNDING: u64 = 64;
/// In the table: the size is too large for its field, and is the value of the next address.
const HUGE: u64 = u32::MAX as u64;

static TABLE: AddressMap = AddressMap::new();
/// New blocks below this size get a trailer.
static SMALL_BELOW: AtomicUsize = AtomicUsize::new(0);
/// The most usable bytes of a block that has a trailer. Zero while none has.
static TRAILED_UP_TO: AtomicUsize = AtomicUsize::new(0);
static LISTS_EVERY_BLOCK: AtomicBool = AtomicBool::new(false);

/// What is known of a live block.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) size: u64,
    pub(super) tag: Tag,
}

impl Known {
    #[inline(always)]
    fn packed(self) -> u64 {
        u64::from(self.tag.0) << 32 | self.size.min(HUGE)
    }

    #[inline(always)]
    fn unpacked(word: u64) -> Self {
        Self {
            size: word & HUGE,
            tag: Tag((word >> 32) as u32),
        }
    }

    fn from_table(word: u64, huge_size: impl FnOnce() -> Option<u64>) -> Self {
        let known = Self::unpacked(word);
        let size = (known.size == HUGE).then(huge_size).flatten();
        Self {
            size: size.unwrap_or(known.size),
            ..known
        }
    }
}

pub(super) fn allow_trailers() {
    if !LISTS_EVERY_BLOCK.load(Relaxed) {
        TRAILED_UP_TO.store(MOST_USABLE, Relaxed);
        SMALL_BELOW.store(LARGE_BLOCK_BYTES, Relaxed);
    }
}

/// Makes [`visit_blocks`] see every block that is made from now on.
#[cfg(scans)]
pub(crate) fn list_every_block() {
    LISTS_EVERY_BLOCK.store(true, Relaxed);
    SMALL_BELOW.store(0, Relaxed);
}

/// Gives the address, size and tag of each block in the table. It takes no lock and allocates
/// nothing, so the other threads may be stopped at any instruction.
pub(crate) fn visit_blocks(mut visit: impl FnMut(usize, u64, Tag)) {
    for (address, word) in TABLE.iter().filter(|(address, _)| address % 2 == 0) {
        let known = Known::from_table(word, || TABLE.get(address + 1));
        visit(address, known.size, known.tag);
    }
}

/// What a small block is made longer by.
pub(crate) fn tag_bytes() -> u64 {
    u64::from(is_small(0)) * TRAILER_BYTES as u64
}

/// Whether a new block of this size is to be [`TRAILER_BYTES`] longer.
#[inline(always)]
pub(super) fn is_small(size: usize) -> bool {
    size < SMALL_BELOW.load(Relaxed)
}

/// The last usable word of a block.
pub(super) struct Trailer {
    word: *mut u64,
    key: u64,
    /// The usable bytes before it.
    pub(super) room: usize,
}

impl Trailer {
    /// `None` if the block cannot have one.
    ///
    /// # Safety
    ///
    /// `block` is a block of the next allocator's, and is live while the result is used.
    #[inline(always)]
    pub(super) unsafe fn of(block: *mut c_void) -> Option<Self> {
        let most = TRAILED_UP_TO.load(Relaxed);
        // SAFETY: trailers are allowed only if blocks can be measured.
        let usable = (most > 0).then(|| unsafe { usable_size(block) })?;
        let room = usable.wrapping_sub(TRAILER_BYTES);
        (room < most).then(|| Self {
            word: block.wrapping_byte_add(room).cast(),
            key: (block.addr() as u64)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(32),
            room,
        })
    }

    #[inline(always)]
    pub(super) fn read(&self) -> Option<Known> {
        // SAFETY: the word is part of a live block. In one without a trailer it may never have
        // been written, so the read is volatile.
        let known = Known::unpacked(unsafe { self.word.read_volatile() } ^ self.key);
        self.suits(known.size).then_some(known)
    }

    /// Whether a block of this size can have its trailer here.
    #[inline(always)]
    pub(super) fn suits(&self, size: u64) -> bool {
        (self.room as u64).wrapping_sub(size) < MOST_ROUNDING
    }

    /// The trailer of a block that is not in the table, and what it says.
    ///
    /// # Safety
    ///
    /// As for `of`.
    #[inline]
    pub(super) unsafe fn find(block: *mut c_void) -> Option<(Self, Known)> {
        // SAFETY: the caller vouches for the block.
        let trailer = unsafe { Self::of(block) }?;
        let known = trailer
            .read()
            .filter(|_| TABLE.get(block.addr()).is_none())?;
        Some((trailer, known))
    }

    /// # Safety
    ///
    /// The block was asked for with room for a trailer.
    #[inline(always)]
    pub(super) unsafe fn write(&self, known: Known) {
        // SAFETY: the caller vouches that the word is not the program's.
        unsafe { self.word.write(known.packed() ^ self.key) }
    }

    /// Keeps a later block at this address from being taken for this one.
    ///
    /// # Safety
    ///
    /// The block is being freed, or resized.
    #[inline(always)]
    pub(super) unsafe fn erase(&self) {
        // SAFETY: the word is part of a live block, and the program will not see the change.
        unsafe { self.word.write_volatile(!self.key) }
    }
}

/// Remembers a block. Returns the one that was at its address, if its free was never seen.
///
/// # Safety
///
/// `block` is live. If `is_padded`, it was asked for with room for a trailer.
#[inline]
pub(super) unsafe fn put(block: *mut c_void, is_padded: bool, known: Known) -> Option<Known> {
    // SAFETY: the caller vouches for the block.
    unsafe {
        if is_padded && let Some(trailer) = Trailer::of(block).filter(|it| it.suits(known.size)) {
            trailer.write(known);
            return None;
        }
    }
    let address = block.addr();
    let huge_size = match known.size {
        HUGE.. => TABLE.insert(address + 1, known.size).flatten(),
        _ => None,
    };
    let before = TABLE.insert(address, known.packed()).or_else(|| {
        Limit::Lost.pass();
        None
    })??;
    let huge_size = || huge_size.or_else(|| TABLE.remove(address + 1));
    Some(Known::from_table(before, huge_size))
}

/// Forgets a block, and returns what was known of it and whether that was in a trailer.
///
/// # Safety
///
/// `block` is a live block of the next allocator's. It is freed or resized next, or else put back.
#[inline]
pub(super) unsafe fn take(block: *mut c_void) -> Option<(Known, bool)> {
    // SAFETY: the caller vouches for the block, and for the word.
    unsafe {
        if let Some((trailer, known)) = Trailer::find(block) {
            trailer.erase();
            return Some((known, true));
        }
    }
    let word = TABLE.remove(block.addr())?;
    let known = Known::from_table(word, || TABLE.remove(block.addr() + 1));
    Some((known, false))
}
