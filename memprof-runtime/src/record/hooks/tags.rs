//! Where a block's tag is kept: just past its end, or in the table of addresses.
//!
//! A free is told the block's size, so a trailer needs no lookup and leaves the inner allocator's
//! pointer and alignment alone. Large and strongly aligned blocks go to the table, where a tag
//! neither touches a page of theirs nor pushes them into a much larger size class.

use super::{Hooks, addresses};
use crate::data::limits::LARGE_BLOCK_BYTES;
use crate::ledger::Tag;
use std::alloc::Layout;

pub(crate) const TRAILER_BYTES: usize = size_of::<Tag>();
const STRONG_ALIGN: usize = 1024;
/// Trailers are stored scrambled, so that the zeros or text of a stray write name no site.
const SCRAMBLE: u32 = 0x5ca1_ab1e;

#[inline(always)]
pub(super) fn fits_trailer(layout: Layout) -> bool {
    layout.size() < LARGE_BLOCK_BYTES && layout.align() < STRONG_ALIGN
}

#[inline(always)]
pub(super) fn decode(trailer: [u8; TRAILER_BYTES]) -> Tag {
    Tag(u32::from_ne_bytes(trailer) ^ SCRAMBLE)
}

/// # Safety
///
/// `block` is live, and was padded for a trailer.
#[inline(always)]
pub(super) unsafe fn write_trailer(block: *mut u8, layout: Layout, tag: Tag) {
    // SAFETY: the caller vouches for the bytes past the end.
    unsafe {
        block
            .add(layout.size())
            .cast::<u32>()
            .write_unaligned(tag.0 ^ SCRAMBLE)
    }
}

/// # Safety
///
/// `block` is live, and was allocated with `hooks.padded(layout)`.
#[inline]
pub(super) unsafe fn put(hooks: Hooks, block: *mut u8, layout: Layout, tag: Tag) {
    if hooks.has_trailer(layout) {
        // SAFETY: the block was padded.
        unsafe { write_trailer(block, layout, tag) }
    } else if tag != Tag::PLAIN {
        addresses::insert(block.addr(), tag);
    }
}

/// # Safety
///
/// `block` is live, and was given a tag with the same layout.
#[inline(always)]
pub(super) unsafe fn take(hooks: Hooks, block: *mut u8, layout: Layout) -> Tag {
    if hooks.has_trailer(layout) {
        // SAFETY: the block was padded, and its trailer written.
        decode(unsafe { block.add(layout.size()).cast::<[u8; 4]>().read() })
    } else if addresses::may_hold(block.addr()) {
        addresses::remove(block.addr())
    } else {
        Tag::PLAIN
    }
}
