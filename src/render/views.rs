//! The trees and histograms that both the pictures and the page show, each worked out once.

use super::svg::flamegraph::PRUNING;
use crate::profile::{Error, Profile};
use crate::query::figures::{METRICS, Metric};
use crate::query::flame::Flame;
use crate::query::histogram::{self, Bars, Histogram};
use crate::query::view::View;

pub(super) struct Views<'a> {
    /// Every domain by stack, in the order of [`METRICS`].
    flames: [Result<Flame<'a>, Error>; 4],
    /// The host's allocations by size and its freed blocks by lifetime.
    bars: [Result<Bars, Error>; 2],
}

impl<'a> Views<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let flame = |metric| Flame::new(profile, &View::new().metric(metric), &PRUNING);
        let bars = |of| histogram::bars(profile, of, &View::new());
        Self {
            flames: METRICS.map(flame),
            bars: [Histogram::Sizes, Histogram::Lifetimes].map(bars),
        }
    }

    pub(super) fn flame(&self, metric: Metric) -> Result<&Flame<'a>, &Error> {
        self.flames[metric as usize].as_ref()
    }

    pub(super) fn host_bars(&self, of: Histogram) -> Result<&Bars, &Error> {
        self.bars[usize::from(of == Histogram::Lifetimes)].as_ref()
    }
}
