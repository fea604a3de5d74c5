//! The fastest path of `sampled` and `counters`, for a thread with no scope open.
//!
//! The thread is given a credit: the bytes that it may allocate before its next sample is due or
//! its pending bytes have to be published. So one comparison stands for both, and for every flag
//! of the thread. Whatever else uses the thread's state revokes the credit first.

use super::scope::Tally;
use super::thread::Thread;
use crate::ledger::{LEDGER, Pending};
use std::cell::Cell;

pub(crate) struct Credit {
    /// Zero while it is revoked. No block is that small.
    bytes: Cell<u64>,
    /// The lowest that the pending bytes may fall to. Out of reach while it is revoked.
    floor: Cell<i64>,
    pending: Cell<&'static Pending>,
    tally: Cell<&'static Tally>,
}

impl Credit {
    pub(super) const fn revoked() -> Self {
        Self {
            bytes: Cell::new(0),
            floor: Cell::new(i64::MAX),
            pending: Cell::new(Pending::unused()),
            tally: Cell::new(Tally::unused()),
        }
    }

    /// Gives a revoked credit to a thread that has no flag set and no scope open.
    #[inline(always)]
    pub(super) fn grant(&self, thread: &mut Thread) {
        let (pending, room) = thread.shard.room_to_rise();
        thread.scopes.note_published(&mut thread.shard.published);
        let bytes = room.min(thread.sampler.bytes_left);
        thread.sampler.bytes_left -= bytes;
        self.bytes.set(bytes);
        self.floor.set(Pending::FLOOR);
        self.pending.set(pending);
        self.tally.set(thread.scopes.tally());
    }

    #[inline(always)]
    pub(super) fn is_granted(&self) -> bool {
        self.floor.get() != i64::MAX
    }

    /// Gives the unused bytes back to the sampler.
    #[inline(always)]
    pub(super) fn revoke(&self, thread: &mut Thread) {
        thread.sampler.bytes_left += self.bytes.take();
        self.floor.set(i64::MAX);
    }

    /// Counts a block of `size`, which is not zero, if that much is left. It had `old_size` before,
    /// at most as much.
    #[inline(always)]
    pub(super) fn try_allocation(&self, size: u64, old_size: u64) -> bool {
        let Some(left) = self.bytes.get().checked_sub(size) else {
            return false;
        };
        self.bytes.set(left);
        self.pending.get().rise(size.wrapping_sub(old_size));
        self.tally.get().count_allocation(size);
        true
    }

    /// Takes back the block that was counted last.
    pub(super) fn cancel(&self, size: u64, old_size: u64) {
        self.pending.get().rise(old_size.wrapping_sub(size));
        self.tally.get().cancel_allocation(size);
    }

    /// Counts a free, if that needs nothing but the thread's pending bytes.
    #[inline(always)]
    pub(super) fn try_free(&self, size: u64) -> bool {
        self.pending.get().try_fall(&LEDGER, size, self.floor.get())
    }
}
