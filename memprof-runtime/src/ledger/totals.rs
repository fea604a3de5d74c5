//! A domain's live bytes and peak, which all threads read and seldom write.
//!
//! Live bytes only stop rising at a free, so that is where the peak is looked for. A thread
//! compares its *view* (the published bytes plus its own pending ones) with the *threshold*. Only above
//! the threshold does it add up every thread's pending bytes.
//!
//! A view is off by at most `BATCH` for each other thread, both when the threshold is set and when it is
//! compared, and the threshold has at most `SLACK` on top. That is the stated bound of the peak. With one
//! thread the view is the truth and there is no slack.

use crate::data::limits::PEAK_ERROR_PER_THREAD;
use crate::store::atomic::{AtomicI64, AtomicU64};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

/// How far a thread's pending bytes may drift before they are published.
pub(crate) const BATCH: i64 = 24 << 10;
/// How far the threshold is put above the view while other threads are active, so that a growing heap
/// does not write to the shared line at each step.
pub(super) const SLACK: i64 = 16 << 10;
const _: () = assert!(2 * BATCH + SLACK <= PEAK_ERROR_PER_THREAD as i64);

/// How many peaks there were (the high half) and how many reads (the low half).
///
/// Counters that find a new epoch save their value before it changes. So the value at the peak, or
/// at the start of a read, is known later, with no scan and no pause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Epoch(pub(super) u64);

impl Epoch {
    const NEW_PEAK: u64 = 1 << 32;

    pub(super) fn same_peak(self, other: Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }

    pub(super) fn same_read(self, other: Self) -> bool {
        self.0 as u32 == other.0 as u32
    }
}

#[repr(align(128))]
pub(super) struct Totals {
    published: AtomicI64,
    threshold: AtomicI64,
    epoch: AtomicU64,
    peak: AtomicI64,
    /// The highest live bytes since the timeline's last point.
    high: AtomicI64,
}

fn raise(level: &AtomicI64, to: i64) -> bool {
    to > level.load(Relaxed) && to > level.fetch_max(to, Relaxed)
}

impl Totals {
    pub(super) const fn new() -> Self {
        Self {
            published: AtomicI64::new(0),
            threshold: AtomicI64::new(0),
            epoch: AtomicU64::new(0),
            peak: AtomicI64::new(0),
            high: AtomicI64::new(0),
        }
    }

    #[inline(always)]
    pub(super) fn published(&self) -> i64 {
        self.published.load(Acquire)
    }

    pub(super) fn publish(&self, bytes: i64) {
        raise(&self.high, self.published.fetch_add(bytes, AcqRel) + bytes);
    }

    #[inline(always)]
    pub(super) fn is_over_threshold(&self, pending: i64) -> bool {
        self.published().wrapping_add(pending) > self.threshold.load(Relaxed)
    }

    /// Sets a threshold that was worked out from `peak`, unless that peak has been reset since.
    pub(super) fn set_threshold(&self, threshold: i64, peak: i64) {
        // Either this sees the reset peak, or the reset's dropped threshold is the later store.
        self.threshold.store(threshold, SeqCst);
        if self.peak.load(SeqCst) < peak {
            self.drop_threshold();
        }
    }

    /// Makes the next free look at every thread's bytes.
    pub(super) fn drop_threshold(&self) {
        self.threshold.store(i64::MIN, SeqCst);
    }

    /// Makes `live` the peak if it is higher. Returns the peak.
    pub(super) fn offer_peak(&self, live: i64) -> u64 {
        if raise(&self.peak, live) {
            self.epoch.fetch_add(Epoch::NEW_PEAK, AcqRel);
            raise(&self.high, live);
        }
        self.peak() as u64
    }

    pub(super) fn peak(&self) -> i64 {
        self.peak.load(Relaxed)
    }

    pub(super) fn reset_peak(&self, live: i64) {
        self.peak.store(live.max(0), SeqCst);
        self.epoch.fetch_add(Epoch::NEW_PEAK, AcqRel);
        self.drop_threshold();
    }

    #[inline(always)]
    pub(super) fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(Relaxed))
    }

    /// Marks the moment that a read describes.
    pub(super) fn begin_read(&self) -> Epoch {
        Epoch(self.epoch.fetch_add(1, AcqRel).wrapping_add(1))
    }

    pub(super) fn high(&self) -> i64 {
        self.high.load(Relaxed)
    }

    pub(super) fn take_high(&self, live: i64) -> u64 {
        self.high.swap(live, Relaxed).max(live).max(0) as u64
    }
}
