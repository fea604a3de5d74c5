//! A figure before and after, and whether the difference could be noise.

use serde::Serialize;

use crate::query::figures::{Amount, Basis, METRICS, Metric};

/// A difference of up to this many standard errors counts as noise.
const NOISE_ERRORS: f64 = 2.0;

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

    pub(super) fn between(sides: [Amount; 2], bases: &[Basis; 2], metric: Metric) -> Self {
        // Finding no sample does not show that there was nothing, so zero has the error of one
        // sample. How many blocks that stands for follows from their size on the other side.
        let variance = |at: usize| {
            let (it, other) = (sides[at], sides[1 - at]);
            let distance = bases[at].distance()? as f64;
            Some(match (metric, it.value) {
                (Metric::Allocations, 0) => {
                    (distance * other.value as f64 / other.allocated_bytes.max(1) as f64).powi(2)
                }
                (Metric::Allocations, _) => it.count_variance as f64,
                (_, bytes) => distance * distance.max(bytes as f64),
            })
        };
        let error = (0..2).filter_map(variance).sum::<f64>().sqrt();
        Self::new(
            sides[0].value,
            sides[1].value,
            (NOISE_ERRORS * error).round() as u64,
        )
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
