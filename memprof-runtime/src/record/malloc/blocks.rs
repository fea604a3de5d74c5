//! The hooks of the `malloc` family. C++'s `new` and libc's own functions call these.
//!
//! Each has the contract of C's function of its name, and most take their caller last.
//!
//! PERF: each first picks between two jumps, so that a call which is only passed on, as each of
//! Rust's is, saves no registers. In a release build both halves are compiled in the program's own
//! crate, the second by being generic, where a thread-local takes no call to find.

#![expect(clippy::missing_safety_doc, reason = "the contracts are C's")]

use super::events::{self, Old};
use super::tags::{self, Known, TRAILER_BYTES, Trailer};
use super::{Shield, passes};
use crate::ledger::Tag;
use crate::record::hooks::census;
use crate::sys::interposer::{Caller, KeptErrno, next};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

type Block = *mut c_void;

/// A trailer would push a block with a larger alignment into a much larger size class.
const MOST_PADDED_ALIGN: usize = 64;

/// Records the block that `make` gives for a size.
///
/// # Safety
///
/// `make` gives null, or a new block of the next allocator's with at least that size.
#[inline(always)]
unsafe fn allocate(
    size: usize,
    may_pad: bool,
    caller: Caller,
    make: impl FnOnce(usize) -> Block,
) -> Block {
    let _shield = Shield::raise();
    let is_padded = may_pad && tags::is_small(size);
    let block = make(if is_padded {
        size + TRAILER_BYTES
    } else {
        size
    });
    if block.is_null() {
        return block;
    }
    // SAFETY: the caller vouches for the block.
    unsafe {
        if is_padded
            && let Some(trailer) = Trailer::of(block).filter(|it| it.suits(size as u64))
            && events::try_count(|batch| batch.try_allocate(size as u64))
        {
            let (size, tag) = (size as u64, Tag::PLAIN);
            trailer.write(Known { size, tag });
            return block;
        }
        events::allocated(block, size, is_padded, caller, None)
    }
}

/// Defines a hook that passes its call on, or else runs `$recorded`.
macro_rules! hooks {
    ($($name:ident($($argument:ident: $type:ty),*; $caller:ident) -> $result:ty $recorded:block)*) => {$(
        #[doc = concat!("C's `", stringify!($name), "`.")]
        #[cfg_attr(not(debug_assertions), inline)]
        pub unsafe extern "C" fn $name($($argument: $type,)* $caller: Caller) -> $result {
            #[inline(never)]
            #[allow(clippy::extra_unused_type_parameters)]
            unsafe extern "C" fn recorded<WithItsCaller>($($argument: $type,)* $caller: Caller) -> $result {
                // SAFETY: the caller's promises are passed on, with a size that is no smaller.
                unsafe { $recorded }
            }

            // SAFETY: the caller's promises are passed on.
            unsafe {
                match passes() {
                    true => next::$name($($argument),*),
                    false => recorded::<()>($($argument,)* $caller),
                }
            }
        }
    )*};
}

hooks! {
    malloc(size: usize; caller) -> Block {
        allocate(size, true, caller, |size| next::malloc(size))
    }
    calloc(count: usize, size: usize; caller) -> Block {
        allocate(count.saturating_mul(size), true, caller, |size| next::calloc(1, size))
    }
    memalign(align: usize, size: usize; caller) -> Block {
        allocate(size, align <= MOST_PADDED_ALIGN, caller, |size| next::memalign(align, size))
    }
    // Some allocators refuse a size that is no multiple of the alignment, so it is left alone.
    aligned_alloc(align: usize, size: usize; caller) -> Block {
        allocate(size, false, caller, |size| next::aligned_alloc(align, size))
    }
    posix_memalign(out: *mut Block, align: usize, size: usize; caller) -> c_int {
        let mut error = 0;
        allocate(size, align <= MOST_PADDED_ALIGN, caller, |size| {
            error = next::posix_memalign(out, align, size);
            if error == 0 { *out } else { null_mut() }
        });
        error
    }
    valloc(size: usize; caller) -> Block {
        allocate(size, false, caller, |size| next::valloc(size))
    }
    pvalloc(size: usize; caller) -> Block {
        allocate(size, false, caller, |size| next::pvalloc(size))
    }
    realloc(block: Block, size: usize; caller) -> Block {
        match block.is_null() {
            true => allocate(size, true, caller, |size| next::realloc(block, size)),
            false => resize(block, size, caller),
        }
    }
    free(block: Block; caller) -> () {
        if !block.is_null() {
            let _shield = Shield::raise();
            forget(block, caller);
            next::free(block);
        }
    }
}

/// Records a free. That comes first, since afterwards the address may be another thread's.
///
/// # Safety
///
/// `block` is live, and goes to the next allocator next.
#[inline(always)]
unsafe fn forget(block: Block, caller: Caller) {
    #[inline(never)]
    unsafe fn in_general(block: Block, caller: Caller) {
        let (address, _errno) = (block.addr(), KeptErrno::new());
        // SAFETY: the caller vouches for the block.
        if let Some((known, _)) = unsafe { tags::take(block) } {
            events::freed(Old { address, known }, caller);
        }
    }

    // SAFETY: the caller vouches for the block, and a trailer that can be read was written.
    unsafe {
        if let Some(trailer) = Trailer::of(block)
            && let Some(known) = trailer.read().filter(|known| known.tag == Tag::PLAIN)
            && events::try_count(|batch| batch.try_free(known.size))
        {
            trailer.erase();
        } else {
            in_general(block, caller);
        }
    }
}

/// # Safety
///
/// As for C's `realloc`, and `block` is not null.
unsafe fn resize(block: Block, size: usize, caller: Caller) -> Block {
    census::begin_resizing();
    // SAFETY: the caller's promises are passed on.
    let new = unsafe { move_block(block, size, caller) };
    census::end_resizing();
    new
}

/// # Safety
///
/// As for [`resize`].
#[inline(always)]
unsafe fn move_block(block: Block, size: usize, caller: Caller) -> Block {
    let _shield = Shield::raise();
    // SAFETY: the caller vouches for the block, which a realloc that fails leaves as it was.
    unsafe {
        if size == 0 {
            forget(block, caller);
            return next::realloc(block, 0);
        }
        let (old, is_padded) = (tags::take(block), tags::is_small(size));
        let new = next::realloc(
            block,
            if is_padded {
                size + TRAILER_BYTES
            } else {
                size
            },
        );
        if new.is_null() {
            let _errno = KeptErrno::new();
            old.and_then(|(known, had_trailer)| tags::put(block, had_trailer, known));
            return new;
        }
        let address = block.addr();
        let old = old.map(|(known, _)| Old { address, known });
        events::allocated(new, size, is_padded, caller, old)
    }
}

/// C's `reallocarray`. It calls whichever `realloc` the program has.
pub unsafe extern "C" fn reallocarray(block: Block, count: usize, size: usize) -> Block {
    // SAFETY: the caller's promises are passed on, and no block has the largest size.
    unsafe { libc::realloc(block, count.saturating_mul(size)) }
}

/// C's `malloc_usable_size`, without the trailer, since a program may write that far.
pub unsafe extern "C" fn malloc_usable_size(block: Block) -> usize {
    // SAFETY: the caller's promises are passed on.
    unsafe {
        let found = (!block.is_null() && !passes()).then(|| Trailer::find(block));
        match found.flatten() {
            Some((trailer, _)) => trailer.room,
            None => next::malloc_usable_size(block),
        }
    }
}
