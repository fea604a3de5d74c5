//! The fast paths of `sampled` and `counters`, for a block that is not picked.
//!
//! The first tier spends the thread's credit, and is small enough to be the allocator's own body.
//! The second serves a thread inside a scope, and renews the credit of any other. Both are only for
//! [`Hooks::COUNTING`](super::Hooks::COUNTING).

use super::addresses;
use crate::ledger::LEDGER;
use crate::record::thread::Local;

/// A block that the inner allocator is about to make. PERF: counting it first leaves nothing to do
/// after that call, unless it fails.
#[must_use]
pub struct Counted {
    size: usize,
    old_size: usize,
    on_this_thread: std::marker::PhantomData<*const ()>,
}

impl Counted {
    #[inline(always)]
    fn new(size: usize, old_size: usize) -> Option<Self> {
        let is_counted = (Local::get().credit).try_allocation(size as u64, old_size as u64);
        is_counted.then_some(Self {
            size,
            old_size,
            on_this_thread: std::marker::PhantomData,
        })
    }

    /// For a new block of `size`, which is not zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new_block(size: usize) -> Option<Self> {
        Self::new(size, 0)
    }

    /// For a block that is to be resized.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn resized(block: *mut u8, old_size: usize, size: usize) -> Option<Self> {
        (size >= old_size && !addresses::may_hold(block.addr()))
            .then(|| Self::new(size, old_size))?
    }

    /// Takes the count back. Returns the size.
    #[cold]
    pub fn cancel(self) -> usize {
        (Local::get().credit).cancel(self.size as u64, self.old_size as u64);
        self.size
    }
}

/// The first tier of a free. Returns whether it was counted.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn try_free_on_credit(block: *mut u8, size: usize) -> bool {
    !addresses::may_hold(block.addr()) && Local::get().credit.try_free(size as u64)
}

/// The second tier of a free. Returns whether it was counted.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn try_free(block: *mut u8, size: usize) -> bool {
    let (local, size) = (Local::get(), size as u64);
    // SAFETY: the closure only does arithmetic.
    !addresses::may_hold(block.addr())
        && unsafe {
            local.unguarded_fast_path(|thread| {
                if thread.scopes.are_none_open() {
                    thread.shard.fall(size);
                    if !local.credit.is_granted() {
                        local.credit.grant(thread);
                    }
                    return true;
                }
                let counted = thread.shard.try_fall(&LEDGER, size);
                if counted {
                    thread.scopes.count_free(size);
                }
                counted
            })
        }
}

/// The second tier for a block that had `old_size` before, at most as much.
#[inline(always)]
pub(super) fn try_allocation(size: u64, old_size: u64) -> bool {
    let local = Local::get();
    // SAFETY: the closure only does arithmetic.
    unsafe {
        local.unguarded_fast_path(|thread| {
            let has_credit = thread.scopes.are_none_open();
            if has_credit {
                local.credit.revoke(thread);
            }
            let Some(bytes_left) = thread.sampler.bytes_left.checked_sub(size) else {
                return false;
            };
            let counted = thread.shard.try_rise(size - old_size);
            if counted {
                thread.sampler.bytes_left = bytes_left;
                thread.scopes.count_allocation(size, old_size);
                if has_credit {
                    local.credit.grant(thread);
                }
            }
            counted
        })
    }
}
