//! A figure before and after, and whether the difference could be noise.

use std::ops::AddAssign;

use memprof_runtime::raw::Site;
use serde::Serialize;

use crate::query::figures::{Basis, Metric};
use crate::query::shares::Share;

pub(crate) const METRICS: [Metric; 4] = [
    Metric::Peak,
    Metric::Live,
    Metric::Allocated,
    Metric::Allocations,
];

/// A difference of up to this many standard errors counts as noise.
const NOISE_ERRORS: f64 = 2.0;

/// A figure of one profile, with a bound on its variance. That is zero if it is exact.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Amount {
    pub value: u64,
    variance: f64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.value = self.value.saturating_add(other.value);
        self.variance += other.variance;
    }
}

/// One for each of [`METRICS`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amounts([Amount; 4]);

impl Amounts {
    pub(super) fn of(share: &Share<'_>, bases: [&Basis; 4]) -> Self {
        Self(std::array::from_fn(|at| {
            let value = share.sums.get(METRICS[at]);
            let variance = match (bases[at], METRICS[at], share.site) {
                (&Basis::Sampled(distance), Metric::Allocations, Some(site)) => {
                    distance as f64 * inverse_sizes(site)
                }
                (&Basis::Sampled(distance), ..) => distance as f64 * value as f64,
                _ => 0.0,
            };
            Amount { value, variance }
        }))
    }

    pub(super) fn get(&self, metric: Metric) -> Amount {
        self.0[position(metric)]
    }
}

/// A block of `s` bytes adds at most `distance / s` to the variance of an estimated count.
fn inverse_sizes(site: &Site) -> f64 {
    const ROUNDING: f64 = 1.125;
    let inverse = |&(size, count): &(u64, u64)| ROUNDING * count as f64 / size.max(1) as f64;
    site.sizes.iter().map(inverse).sum()
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, other: Self) {
        for (sum, amount) in self.0.iter_mut().zip(other.0) {
            *sum += amount;
        }
    }
}

fn position(metric: Metric) -> usize {
    METRICS.iter().take_while(|&&it| it != metric).count()
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Change {
    pub old: u64,
    pub new: u64,
    pub change: i128,
    /// How large a change measuring alone could explain. Absent if both figures are exact.
    pub noise: Option<u64>,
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

    pub(super) fn between(old: Amount, new: Amount) -> Self {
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
        [self.peak, self.live, self.allocated, self.allocations][position(metric)]
    }
}
