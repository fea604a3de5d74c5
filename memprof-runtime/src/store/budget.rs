//! How much of `MEMPROF_MAX_MEMORY` is in use, and who may have the rest.
//!
//! ```text
//! 0                                 3/4          7/8            1
//! ├─ anything ───────────────────────┼─ callers ──┼─ the rest ───┤ detail folds
//! ```
//!
//! New stacks fold into their callers from three quarters on. The last eighth is kept for what
//! exact figures of the known sites and scopes need.

use super::random::Random;
use crate::data::limits::Limit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static CAP: AtomicU64 = AtomicU64::new(u64::MAX);
static USED: AtomicU64 = AtomicU64::new(0);

/// Sets the size of memprof's tables past which detail folds.
pub fn set_table_bytes(bytes: u64) {
    CAP.store(bytes, Relaxed);
}

pub(crate) fn cap() -> u64 {
    CAP.load(Relaxed)
}

/// The bytes that are left under the cap.
pub(crate) fn left() -> u64 {
    cap().saturating_sub(USED.load(Relaxed))
}

/// Whether there is room for more detail. If not, the report says so.
pub(crate) fn admits_detail() -> bool {
    let admits = left() > 0;
    if !admits {
        Limit::TableBytes.pass();
    }
    admits
}

pub(super) fn charge(bytes: usize) {
    USED.fetch_add(bytes as u64, Relaxed);
}

pub(super) fn refund(bytes: usize) {
    USED.fetch_sub(bytes as u64, Relaxed);
}

/// The part of the cap for what only makes a thread faster: its caches, and counters of its own.
///
/// The first threads get whatever they ask for. After that a thread has to earn it, by going
/// without. So many threads that each do little cost little, and a busy one is still fast.
pub(crate) struct Allowance(AtomicU64);

impl Allowance {
    /// What a thread earns, on average, each time that it goes without.
    const BYTES_PER_USE: u64 = 8;

    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Whether a thread may have `bytes` more, which would have served it `uses` times since it
    /// last asked.
    pub(crate) fn grants(&self, bytes: usize, uses: u64, random: &mut Random) -> bool {
        let (bytes, cap, left) = (bytes as u64, cap(), left());
        let total = self.0.load(Relaxed) + bytes;
        let is_plenty = total <= cap / 16 && left >= cap / 4 + bytes;
        let mut is_earned = || random.below(bytes) < uses * Self::BYTES_PER_USE;
        let granted = is_plenty || (total <= cap / 4 && left >= cap / 16 + bytes && is_earned());
        if granted {
            self.0.fetch_add(bytes, Relaxed);
        }
        granted
    }

    /// Leaves only what can be earned.
    #[cfg(test)]
    pub(crate) fn end_plenty(&self) {
        self.0.store(cap() / 16, Relaxed);
    }
}
