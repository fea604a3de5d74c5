//! The four figures that every table has, and what each rests on in a given profile.

use std::ops::AddAssign;

use memprof_runtime::raw::{DomainId, Mode, Site, Snapshot, Tally};
use serde::Serialize;

named_enum! {
    /// Which figure a view shows.
    pub enum Metric {
        /// Bytes held when the domain was at its peak.
        Peak = "peak",
        /// Bytes allocated and not yet freed when the profile was taken.
        Live = "live",
        /// Bytes ever allocated.
        Allocated = "allocated",
        /// The number of allocations.
        Allocations = "allocations",
    }
}

pub(crate) const METRICS: [Metric; 4] = [
    Metric::Peak,
    Metric::Live,
    Metric::Allocated,
    Metric::Allocations,
];

impl Metric {
    /// Whether it takes seeing frees.
    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Peak | Self::Live)
    }
}

/// Declares a struct of sums that saturate.
macro_rules! sums {
    ($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub(crate) struct $name {
            $($(#[$own])* pub $field: u64,)*
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                $(self.$field = self.$field.saturating_add(other.$field);)*
            }
        }
    };
}

sums! {
    /// The figures of some sites or tallies.
    Sums {
        allocations,
        allocated_bytes,
        live_blocks,
        live_bytes,
        blocks_at_peak,
        bytes_at_peak,
        /// A bound on the variance of the allocations. Zero unless they are an estimate.
        count_variance,
    }
}

sums! {
    /// One metric of [`Sums`], with what the error of a count follows from.
    Amount {
        value,
        /// Those that were live at the peak, or for any other metric those that are live.
        blocks,
        allocated_bytes,
        count_variance,
    }
}

impl Sums {
    pub(crate) fn of(recording: &Snapshot, site: &Site) -> Self {
        let is_sampled = recording.mode == Mode::Sampled && recording.is_heap(site.place.domain);
        let basis = Basis::Sampled(recording.sample_bytes.unwrap_or_default());
        // A bucket's sizes are over eight ninths of its bound.
        let variance =
            |&(bound, count): &(u64, u64)| basis.count_variance(count, bound - bound / 9);
        Self {
            allocations: site.allocations,
            allocated_bytes: site.allocated_bytes,
            live_blocks: site.live_blocks,
            live_bytes: site.live_bytes,
            blocks_at_peak: site.blocks_at_peak,
            bytes_at_peak: site.bytes_at_peak,
            count_variance: total(site.sizes.iter().take_while(|_| is_sampled).map(variance)),
        }
    }

    pub(crate) fn get(&self, metric: Metric) -> u64 {
        match metric {
            Metric::Peak => self.bytes_at_peak,
            Metric::Live => self.live_bytes,
            Metric::Allocated => self.allocated_bytes,
            Metric::Allocations => self.allocations,
        }
    }

    pub(crate) fn amount(&self, metric: Metric) -> Amount {
        Amount {
            value: self.get(metric),
            blocks: match metric {
                Metric::Peak => self.blocks_at_peak,
                _ => self.live_blocks,
            },
            allocated_bytes: self.allocated_bytes,
            count_variance: self.count_variance,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        METRICS.iter().all(|&metric| self.get(metric) == 0)
    }
}

impl From<&Tally> for Sums {
    fn from(tally: &Tally) -> Self {
        Self {
            allocations: tally.allocations,
            allocated_bytes: tally.allocated_bytes,
            ..Self::default()
        }
    }
}

pub(crate) fn total(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

/// What a figure from a domain's sites rests on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Basis {
    Exact,
    /// On samples this many bytes apart, on average.
    Sampled(u64),
    /// It is absent, and why.
    Absent(String),
}

impl Basis {
    pub(crate) fn of(recording: &Snapshot, domain: DomainId, metric: Metric) -> Self {
        let Some(totals) = recording.domains.get(domain.index()) else {
            return Self::Absent("nothing was recorded".into());
        };
        match (&totals.frees_unseen, recording.mode) {
            (Some(why), _) if metric.is_held() => Self::Absent(format!(
                "{} has no peak or live figures: {why}",
                totals.name
            )),
            _ if !recording.is_heap(domain) => Self::Exact,
            (_, Mode::Exact) => Self::Exact,
            (_, Mode::Sampled) => Self::Sampled(recording.sample_bytes.unwrap_or_default()),
            (_, mode) => Self::Absent(format!(
                "mode {} records no {} sites; this needs MEMPROF_MODE=exact or sampled",
                mode.name(),
                totals.name
            )),
        }
    }

    /// Why the figure is absent, if it is.
    pub(crate) fn absence(self) -> Option<String> {
        match self {
            Self::Absent(why) => Some(why),
            _ => None,
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        !matches!(self, Self::Absent(_))
    }

    pub(crate) fn distance(&self) -> Option<u64> {
        match *self {
            Self::Sampled(distance) => Some(distance),
            _ => None,
        }
    }

    /// A bound on the standard error of a figure in bytes, if it is an estimate. Finding no sample
    /// does not show that there was nothing, so zero has the error of one sample.
    pub(crate) fn error(&self, bytes: u64) -> Option<u64> {
        let distance = self.distance()?;
        Some((bytes.max(distance) as f64 * distance as f64).sqrt().ceil() as u64)
    }

    /// A bound on the variance of a count of blocks that have at least `size` each. That of a sum
    /// of counts is the sum of theirs. Zero unless it is an estimate.
    pub(crate) fn count_variance(&self, count: u64, size: u64) -> u64 {
        let distance = self.distance().unwrap_or(0);
        (count as f64 * distance as f64 / size.max(1) as f64).ceil() as u64
    }

    /// A bound on the standard error of any figure, if it is an estimate.
    pub(crate) fn error_of(&self, metric: Metric, amount: Amount) -> Option<u64> {
        let of_count = |_| (amount.count_variance as f64).sqrt().ceil() as u64;
        match metric {
            Metric::Allocations => self.distance().map(of_count),
            _ => self.error(amount.value),
        }
    }
}

/// The figures of one row. Those that were not measured are absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Figures {
    pub allocations: u64,
    pub allocated_bytes: u64,
    pub live_bytes: Option<u64>,
    pub bytes_at_peak: Option<u64>,
    /// Bounds on the standard errors of those that are estimates. Absent if all are exact.
    pub standard_errors: Option<Errors>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Errors {
    /// Absent where allocations and their bytes are exact.
    pub allocations: Option<u64>,
    pub allocated_bytes: Option<u64>,
    pub live_bytes: u64,
    pub bytes_at_peak: u64,
}

impl Figures {
    /// `made` is the basis of the allocations and their bytes, and `held` that of the others.
    pub(crate) fn new(sums: Sums, made: &Basis, held: &Basis) -> Self {
        let errors = (held.error(sums.live_bytes)).zip(held.error(sums.bytes_at_peak));
        Self {
            allocations: sums.allocations,
            allocated_bytes: sums.allocated_bytes,
            live_bytes: held.is_present().then_some(sums.live_bytes),
            bytes_at_peak: held.is_present().then_some(sums.bytes_at_peak),
            standard_errors: errors.map(|(live_bytes, bytes_at_peak)| Errors {
                allocations: made.error_of(Metric::Allocations, sums.amount(Metric::Allocations)),
                allocated_bytes: made.error(sums.allocated_bytes),
                live_bytes,
                bytes_at_peak,
            }),
        }
    }

    pub(crate) fn get(&self, metric: Metric) -> Option<u64> {
        match metric {
            Metric::Peak => self.bytes_at_peak,
            Metric::Live => self.live_bytes,
            Metric::Allocated => Some(self.allocated_bytes),
            Metric::Allocations => Some(self.allocations),
        }
    }

    /// A bound on the standard error of an estimate.
    pub(crate) fn error(&self, metric: Metric) -> Option<u64> {
        let errors = self.standard_errors?;
        match metric {
            Metric::Peak => Some(errors.bytes_at_peak),
            Metric::Live => Some(errors.live_bytes),
            Metric::Allocated => errors.allocated_bytes,
            Metric::Allocations => errors.allocations,
        }
    }
}
