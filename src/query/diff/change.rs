//! A figure before and after, and whether the difference could be noise.

use std::ops::AddAssign;

use memprof_runtime::raw::Site;
use serde::Serialize;

use crate::query::figures::{Basis, METRICS, Metric, Sums};

/// A difference of up to this many standard errors counts as noise.
const NOISE_ERRORS: f64 = 2.0;

/// A figure of one profile, with a bound on its variance. That is zero if it is exact.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Estimate {
    pub value: u64,
    variance: f64,
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.value = self.value.saturating_add(other.value);
        self.variance += other.variance;
    }
}

impl Estimate {
    /// One figure of `sums`, which are those of `sites`.
    pub(super) fn of<'a>(
        sums: &Sums,
        sites: impl IntoIterator<Item = &'a Site>,
        metric: Metric,
        basis: &Basis,
    ) -> Self {
        let value = sums.get(metric);
        let variance = basis.distance().map_or(0.0, |distance| match metric {
            Metric::Allocations => {
                distance as f64 * sites.into_iter().map(inverse_sizes).sum::<f64>()
            }
            _ => distance as f64 * value as f64,
        });
        Self { value, variance }
    }
}

/// A block of `s` bytes adds at most `distance / s` to the variance of an estimated count.
fn inverse_sizes(site: &Site) -> f64 {
    const ROUNDING: f64 = 1.125;
    let inverse = |&(size, count): &(u64, u64)| ROUNDING * count as f64 / size.max(1) as f64;
    site.sizes.iter().map(inverse).sum()
}

/// A figure in the old profile and in the new one.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The figure in the old profile.
    pub old: u64,
    /// The figure in the new profile.
    pub new: u64,
    /// The new less the old.
    pub change: i128,
    /// How large a change measuring alone could explain. Absent if both figures are exact.
    pub noise: Option<u64>,
    /// Whether the change is no larger than that.
    pub within_noise: bool,
}

impl Change {
    pub(crate) fn new(old: u64, new: u64, noise: u64) -> Self {
        Self {
            old,
            new,
            change: i128::from(new) - i128::from(old),
            noise: (noise > 0).then_some(noise),
            within_noise: noise > 0 && old.abs_diff(new) <= noise,
        }
    }

    pub(super) fn between([old, new]: [Estimate; 2]) -> Self {
        let noise = NOISE_ERRORS * (old.variance + new.variance).sqrt();
        Self::new(old.value, new.value, noise.ceil() as u64)
    }

    pub(crate) fn size(&self) -> u64 {
        self.old.abs_diff(self.new)
    }

    /// Whether it is neither zero nor noise.
    pub(crate) fn is_real(&self) -> bool {
        self.change != 0 && !self.within_noise
    }
}

/// A figure is absent unless both profiles have it.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Changes {
    peak: Option<Change>,
    live: Option<Change>,
    allocated: Option<Change>,
    allocations: Option<Change>,
}

impl Changes {
    pub(super) fn from_fn(change: impl FnMut(Metric) -> Option<Change>) -> Self {
        let [peak, live, allocated, allocations] = METRICS.map(change);
        Self {
            peak,
            live,
            allocated,
            allocations,
        }
    }

    pub(crate) fn get(&self, metric: Metric) -> Option<Change> {
        [self.peak, self.live, self.allocated, self.allocations][metric as usize]
    }
}
