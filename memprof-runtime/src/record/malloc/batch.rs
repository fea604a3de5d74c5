//! One thread's counts of C's heap, and the changes that it has not told the ledger yet.
//!
//! In `sampled` and `counters`, an ordinary call touches nothing else.

use super::heap_domain;
use crate::data::limits::PEAK_ERROR_PER_THREAD;
use crate::data::raw::{self, DomainId};
use crate::ledger::LEDGER;
use crate::record::sample::Sampler;
use crate::store::random::Random;
use crate::store::{Arena, Counter, Zeroed};

/// How far the unpublished change may drift, either way.
const MOST_PENDING: i64 = PEAK_ERROR_PER_THREAD as i64 / 2;

#[repr(align(64))]
struct Counts {
    allocations: Counter,
    allocated_bytes: Counter,
    /// The change in live bytes, which may be negative.
    pending: Counter,
    /// The highest that `pending` has been, which keeps the peak of one thread exact.
    high: Counter,
}

// SAFETY: every field is `Zeroed`.
unsafe impl Zeroed for Counts {}

static COUNTS: Arena<Counts> = Arena::new();

pub(crate) struct Batch {
    counts: &'static Counts,
    pub(super) sampler: Sampler,
}

impl Batch {
    pub(crate) fn new(random: &mut Random) -> Option<Self> {
        Some(Self {
            counts: COUNTS.push()?.1,
            sampler: Sampler::new(random),
        })
    }

    #[inline(always)]
    pub(super) fn count(&self, size: u64) {
        self.counts.allocations.add(1);
        self.counts.allocated_bytes.add(size);
    }

    /// Counts a small new block, unless it is to be sampled or the batch is full.
    #[inline(always)]
    pub(super) fn try_allocate(&mut self, size: u64) -> bool {
        let pending = self.counts.pending.get().wrapping_add(size);
        let Some(bytes_left) = self.sampler.bytes_left.checked_sub(size) else {
            return false;
        };
        if pending as i64 > self.counts.high.get() as i64 {
            if pending as i64 > MOST_PENDING {
                return false;
            }
            self.counts.high.set(pending);
        }
        self.counts.pending.set(pending);
        self.sampler.bytes_left = bytes_left;
        self.count(size);
        true
    }

    /// Counts the free of a small block that has no site, unless the batch is full.
    #[inline(always)]
    pub(super) fn try_free(&self, size: u64) -> bool {
        let pending = self.counts.pending.get().wrapping_sub(size);
        let fits = pending as i64 >= -MOST_PENDING;
        if fits {
            self.counts.pending.set(pending);
        }
        fits
    }

    #[inline]
    pub(super) fn publish(&self, domain: DomainId) {
        let (pending, high) = (self.counts.pending.get(), self.counts.high.get());
        if pending | high != 0 {
            self.counts.pending.set(0);
            self.counts.high.set(0);
            LEDGER.publish(domain, high as i64, pending as i64);
        }
    }
}

/// A domain's totals, if it is C's heap.
pub(crate) fn totals(domain: DomainId) -> Option<raw::Domain> {
    (heap_domain()? == domain).then_some(())?;
    let sum = |figure: fn(&Counts) -> &Counter| {
        (COUNTS.iter().map(|counts| figure(counts).get())).fold(0, u64::wrapping_add)
    };
    let published = LEDGER.live_bytes(domain);
    let with = |pending: u64| published.saturating_add(pending as i64).max(0) as u64;
    let live = with(sum(|counts| &counts.pending));
    let high = COUNTS.iter().map(|counts| counts.high.get()).max();
    Some(raw::Domain {
        allocations: sum(|counts| &counts.allocations),
        allocated_bytes: sum(|counts| &counts.allocated_bytes),
        live_bytes: live,
        peak_bytes: LEDGER
            .peak_bytes(domain)
            .max(with(high.unwrap_or(0)))
            .max(live),
        interposed: Some(raw::Interposed::Malloc),
        ..raw::Domain::default()
    })
}
