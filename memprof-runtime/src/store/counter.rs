//! A number that one thread writes and any thread reads.

use super::Zeroed;
use crate::store::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// PERF: with one writer, an update is a plain load and store, not a locked instruction.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

// SAFETY: zero is a number.
unsafe impl Zeroed for Counter {}

impl Counter {
    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    #[inline(always)]
    pub(crate) fn raise_to(&self, value: u64) {
        if value > self.get() {
            self.set(value);
        }
    }
}
