//! A summary of a run of allocations and frees, from which the call peak follows.

use super::Tally;
use super::all_threads::Standing;
use crate::data::raw::ScopeId;
use crate::store::Lock;
use std::sync::atomic::AtomicBool;

/// Summaries of consecutive runs combine into the summary of the whole, so a call's figures
/// reach its callers in one step, however many events it had.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(super) struct HighWater {
    /// The sum of the sizes allocated.
    pub(super) allocated: u64,
    /// Allocated minus freed.
    pub(super) net: i64,
    /// The lowest and the highest that `net` has been.
    low: i64,
    pub(super) high: i64,
    /// The largest rise of `net` from any earlier low point: the call peak.
    pub(super) rise: i64,
}

impl HighWater {
    pub(super) const EMPTY: Self = Self {
        allocated: 0,
        net: 0,
        low: 0,
        high: 0,
        rise: 0,
    };

    /// Adds a block of `size` that had `old_size` before. A free is a block of size zero.
    #[inline(always)]
    pub(super) fn add(&mut self, size: u64, old_size: u64) {
        self.allocated = self.allocated.wrapping_add(size);
        self.net = self.net.wrapping_add(size.wrapping_sub(old_size) as i64);
        if old_size != 0 {
            self.low = self.low.min(self.net);
        }
        if size != 0 {
            self.high = self.high.max(self.net);
            self.rise = self.rise.max(self.net.wrapping_sub(self.low));
        }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.allocated == 0 && self.net == 0
    }

    /// This run followed by `later`.
    #[inline(always)]
    pub(super) fn then(self, later: Self) -> Self {
        let high = self.net.wrapping_add(later.high);
        Self {
            allocated: self.allocated.wrapping_add(later.allocated),
            net: self.net.wrapping_add(later.net),
            low: self.low.min(self.net.wrapping_add(later.low)),
            high: self.high.max(high),
            rise: self.rise.max(later.rise).max(high.wrapping_sub(self.low)),
        }
    }
}

/// The summary of a call whose scope was carried to other threads. Each adds its part in batches.
pub(super) struct Accumulator {
    pub(super) scope: ScopeId,
    pub(super) ended: AtomicBool,
    pub(super) standing: Standing,
    /// Protects the summary.
    summary: Lock<HighWater>,
}

impl Accumulator {
    pub(super) fn new(scope: ScopeId, summary: HighWater) -> Self {
        Self {
            scope,
            ended: AtomicBool::new(false),
            standing: Standing::default(),
            summary: Lock::new(summary),
        }
    }

    /// Adds `summary`, and returns the whole.
    pub(super) fn add(&self, summary: HighWater) -> HighWater {
        let mut whole = self.summary.lock();
        *whole = whole.then(summary);
        *whole
    }

    /// Adds the work of a thread that is not the call's. `tally` is any of that thread's.
    pub(super) fn add_from_outside(&self, summary: HighWater, tally: &Tally) {
        let rise = self.add(summary).rise;
        // The call itself may be over, or may not flush for a long time.
        if let Some(tally) = tally.of_scope(self.scope) {
            tally.offer_call_peak(rise, || 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_largest_rise_of_the_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let events: Vec<_> = (0..30)
                .map(|_| {
                    (
                        random.u64(..3) * random.u64(..50),
                        random.u64(..3) * random.u64(..50),
                    )
                })
                .collect();
            let summary = |events: &[(u64, u64)]| {
                let mut summary = HighWater::EMPTY;
                events
                    .iter()
                    .for_each(|&(size, old_size)| summary.add(size, old_size));
                summary
            };
            let level = |end: usize| {
                events[..end]
                    .iter()
                    .map(|&(size, old)| size as i64 - old as i64)
                    .sum::<i64>()
            };
            let rises =
                (0..=30).flat_map(|end| (0..=end).map(move |start| level(end) - level(start)));
            let (first, second) = events.split_at(random.usize(..=30));
            assert_eq!(Some(summary(&events).rise), rises.max());
            assert_eq!(summary(first).then(summary(second)), summary(&events));
        }
    }
}
