//! What the allocator calls around its inner allocator.
//!
//! Each mode has a fast path for an ordinary block on an ordinary thread. Whatever that declines
//! goes to `general`, which handles every mode and state.
//!
//! PERF: the hooks are not generic, and are only inlined in builds without debug assertions. So a
//! profile override for this crate makes them fast in a debug build too.

mod addresses;
pub(crate) mod census;
pub mod counting;
mod general;
mod pooled;
mod tags;

pub(crate) use general::own_heap_bytes;
#[cfg(interposes)]
pub(crate) use general::owner;
pub use general::set_paused;
pub use pooled::Pooled;

use crate::data::raw::Mode;
use crate::ledger::{Extent, Tag};
use crate::record::state::{self, COUNTING, EXACT, LISTING, OFF, SHIELDED};
use crate::record::thread::Local;
use crate::unwind::Registers;
use std::alloc::Layout;

/// What the allocator has to do for one call. It never changes what `padded` gives, once started.
#[derive(Clone, Copy)]
pub struct Hooks(u8);

/// A block that is being reallocated.
#[derive(Clone, Copy)]
pub struct Resizing {
    tag: Tag,
    block: Extent,
}

#[inline(always)]
fn extent(block: *mut u8, layout: Layout) -> Extent {
    Extent {
        address: block.addr(),
        size: layout.size() as u64,
    }
}

impl Hooks {
    /// The hooks for `sampled` and `counters` when nothing else is going on.
    pub const COUNTING: Self = Self(COUNTING);
    /// The hooks for `exact` when nothing else is going on.
    pub const EXACT: Self = Self(EXACT);

    /// The hooks as they are now.
    #[inline(always)]
    pub fn current() -> Self {
        Self(state::get())
    }

    /// Whether nothing is recorded.
    #[inline(always)]
    pub fn is_off(self) -> bool {
        self.0 == OFF
    }

    /// Whether these are [`Self::COUNTING`].
    #[inline(always)]
    pub fn is_counting(self) -> bool {
        self.0 == COUNTING
    }

    /// Whether these are [`Self::EXACT`].
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        self.0 == EXACT
    }

    /// Whether these are `plain`, but for a shield.
    #[inline(always)]
    pub fn is_shielded(self, plain: Self) -> bool {
        self.0 == plain.0 | SHIELDED
    }

    /// Whether something is recorded, and the inner allocator needs no shield.
    #[inline(always)]
    pub fn is_unshielded(self) -> bool {
        self.0 as i8 > OFF as i8
    }

    /// The hooks to use once the shield is seen to.
    #[inline(always)]
    pub fn behind_shield(self) -> Self {
        Self(self.0 & !SHIELDED)
    }

    /// Whether the mode is fixed. Until it is, only [`Self::start`] may be called.
    #[inline(always)]
    pub fn is_started(self) -> bool {
        state::is_started(self.0)
    }

    /// Fixes the mode, unless another thread was first. The first then runs `on_start`, whose
    /// allocations are memprof's own. With `lists`, `exact` keeps a list of live blocks for scans.
    pub fn start(mode: Mode, lists: bool, on_start: &dyn Fn(Mode)) -> Self {
        Self(state::start(mode, lists, on_start))
    }

    #[inline(always)]
    fn lists(self) -> bool {
        self.0 & LISTING != 0
    }

    #[inline(always)]
    fn may_take_exact_path(self) -> bool {
        self.0 & !(LISTING | SHIELDED) == EXACT
    }

    /// The bytes that follow a small block in `exact`.
    #[inline(always)]
    pub(crate) fn trailer_bytes(self) -> usize {
        match self.lists() {
            true => census::TRAILER_BYTES,
            false => tags::TRAILER_BYTES,
        }
    }

    #[inline(always)]
    fn has_trailer(self, layout: Layout) -> bool {
        self.0 & EXACT != 0 && tags::fits_trailer(layout)
    }

    /// What to ask the inner allocator for: in `exact`, a small block has its tag just past its end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn padded(self, layout: Layout) -> Layout {
        let trailer = if self.has_trailer(layout) {
            self.trailer_bytes()
        } else {
            0
        };
        // SAFETY: only small sizes with small alignments grow.
        unsafe { Layout::from_size_align_unchecked(layout.size() + trailer, layout.align()) }
    }

    /// Records a new block.
    ///
    /// # Safety
    ///
    /// The hooks are started and not off. The inner allocator has just given `block` for
    /// `self.padded(layout)`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn allocated(self, block: *mut u8, layout: Layout) {
        if self.0 == COUNTING && counting::try_allocation(layout.size() as u64, 0) {
            return;
        }
        // SAFETY: the caller vouches for the block.
        unsafe { self.record(block, layout, None) }
    }

    /// Records a free.
    ///
    /// # Safety
    ///
    /// The hooks are started and not off. `block` was recorded with `layout`, and goes to the
    /// inner allocator next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn freeing(self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for the block.
        let tag = unsafe { self.release(block, layout, false) };
        let block = extent(block, layout);
        if !self.may_take_exact_path() || !tag.is_counted() || !free_exactly(tag, block) {
            general::freeing(tag, block);
        }
    }

    /// # Safety
    ///
    /// As for [`Self::freeing`].
    #[inline(always)]
    unsafe fn release(self, block: *mut u8, layout: Layout, is_resizing: bool) -> Tag {
        // SAFETY: the caller vouches for the block.
        unsafe {
            if self.lists() {
                census::remove(block, layout, is_resizing);
            }
            tags::take(self, block, layout)
        }
    }

    /// Takes a block's tag before a realloc, after which its address may be another thread's.
    ///
    /// # Safety
    ///
    /// As for [`Self::freeing`]. One of [`Self::resized`] and [`Self::not_resized`] follows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn resizing(self, block: *mut u8, layout: Layout) -> Resizing {
        Resizing {
            // SAFETY: the caller vouches for the block.
            tag: unsafe { self.release(block, layout, true) },
            block: extent(block, layout),
        }
    }

    /// Records a realloc that succeeded.
    ///
    /// # Safety
    ///
    /// As for [`Self::allocated`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn resized(self, old: Resizing, block: *mut u8, layout: Layout) {
        let size = layout.size() as u64;
        if self.0 == COUNTING
            && old.tag == Tag::PLAIN
            && size >= old.block.size
            && counting::try_allocation(size, old.block.size)
        {
            return;
        }
        // SAFETY: the caller vouches for the block.
        unsafe { self.record(block, layout, Some(old)) }
    }

    /// # Safety
    ///
    /// As for [`Self::allocated`].
    #[inline(always)]
    unsafe fn record(self, block: *mut u8, layout: Layout, old: Option<Resizing>) {
        // SAFETY: the caller vouches for the block, and the registers are this function's.
        Registers::with(
            #[inline(always)]
            |from| unsafe {
                let is_fast =
                    self.may_take_exact_path() && record_exactly(block, layout, old, from);
                let is_own =
                    !is_fast && general::allocated(self, block, layout, old, from) == Tag::OWN;
                if self.lists() {
                    census::wipe(block, layout, old.map_or(0, |old| old.block.size as usize));
                    census::add(block, layout, is_own);
                    if old.is_some() {
                        census::end_resizing();
                    }
                }
            },
        );
    }

    /// Gives a block its tag back after a realloc that failed.
    ///
    /// # Safety
    ///
    /// `block` and `layout` are those that [`Self::resizing`] got.
    #[cold]
    pub unsafe fn not_resized(self, old: Resizing, block: *mut u8, layout: Layout) {
        // SAFETY: the block is still live, with the same layout.
        unsafe {
            tags::put(self, block, layout, old.tag);
            if self.lists() {
                census::add(block, layout, old.tag == Tag::OWN);
                census::end_resizing();
            }
        }
    }
}

/// The fast path of `exact`. Returns whether it applied.
///
/// # Safety
///
/// As for [`Hooks::allocated`], and `from` is of a function that has not returned.
#[inline(always)]
unsafe fn record_exactly(
    block: *mut u8,
    layout: Layout,
    old: Option<Resizing>,
    from: Registers,
) -> bool {
    if !tags::fits_trailer(layout) || old.is_some_and(|old| !old.tag.is_counted()) {
        return false;
    }
    let recorded = Local::get().fast_path(
        #[inline(always)]
        |thread| {
            // SAFETY: the caller vouches for `from`.
            let counters = unsafe {
                thread
                    .locator
                    .host_counters(from, thread.scopes.tally(), &mut thread.shard)
            };
            let tag =
                general::record_at(thread, counters, extent(block, layout), layout.align(), old);
            // SAFETY: the block was padded, since it fits a trailer.
            unsafe { tags::write_trailer(block, layout, tag) }
        },
    );
    recorded.is_some()
}

#[inline(always)]
fn free_exactly(tag: Tag, block: Extent) -> bool {
    Local::get()
        .fast_path(
            #[inline(always)]
            |thread| general::record_free(thread, tag, block),
        )
        .is_some()
}
