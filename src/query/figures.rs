//! The four figures that every table has, and what each rests on in a given profile.

use std::ops::AddAssign;

use memprof_runtime::raw::{DomainId, Mode, ScopePathId, Site, Snapshot, Tally, ThreadNameId};
use serde::Serialize;

/// Which figure a view shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// Bytes held when the domain was at its peak.
    Peak,
    /// Bytes allocated and not yet freed when the profile was taken.
    Live,
    /// Bytes ever allocated.
    Allocated,
    /// The number of allocations.
    Allocations,
}

impl Metric {
    /// Whether it takes seeing frees.
    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Peak | Self::Live)
    }
}

/// Sums over sites. They saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sums {
    pub allocations: u64,
    pub allocated_bytes: u64,
    pub live_bytes: u64,
    pub bytes_at_peak: u64,
}

impl Sums {
    pub(crate) fn get(&self, metric: Metric) -> u64 {
        match metric {
            Metric::Peak => self.bytes_at_peak,
            Metric::Live => self.live_bytes,
            Metric::Allocated => self.allocated_bytes,
            Metric::Allocations => self.allocations,
        }
    }
}

impl From<&Site> for Sums {
    fn from(site: &Site) -> Self {
        let Site {
            allocations,
            allocated_bytes,
            live_bytes,
            bytes_at_peak,
            ..
        } = *site;
        Self {
            allocations,
            allocated_bytes,
            live_bytes,
            bytes_at_peak,
        }
    }
}

impl From<&Tally> for Sums {
    fn from(tally: &Tally) -> Self {
        let Tally {
            allocations,
            allocated_bytes,
            ..
        } = *tally;
        Self {
            allocations,
            allocated_bytes,
            ..Self::default()
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.allocations = self.allocations.saturating_add(other.allocations);
        self.allocated_bytes = self.allocated_bytes.saturating_add(other.allocated_bytes);
        self.live_bytes = self.live_bytes.saturating_add(other.live_bytes);
        self.bytes_at_peak = self.bytes_at_peak.saturating_add(other.bytes_at_peak);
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
            _ if domain != DomainId::HOST => Self::Exact,
            (_, Mode::Exact) => Self::Exact,
            (_, Mode::Sampled) => Self::Sampled(recording.sample_bytes.unwrap_or_default()),
            (_, mode) => Self::Absent(format!(
                "mode {} records no host sites; this needs MEMPROF_MODE=exact or sampled",
                mode.name()
            )),
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        !matches!(self, Self::Absent(_))
    }

    fn distance(&self) -> Option<u64> {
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

    /// The same for a site's allocations. A bucket's sizes are over eight ninths of its bound.
    pub(crate) fn site_variance(&self, site: &Site) -> u64 {
        let buckets = site.sizes.iter().filter(|_| self.distance().is_some());
        total(buckets.map(|&(bound, count)| self.count_variance(count, bound - bound / 9)))
    }

    /// The standard error that goes with such a variance, if the count is an estimate.
    pub(crate) fn count_error(&self, variance: u64) -> Option<u64> {
        self.distance()
            .map(|_| (variance as f64).sqrt().ceil() as u64)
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
    /// Sums over sites, where `held` is the basis of the domain's live bytes.
    pub(crate) fn of_sites(sums: Sums, held: &Basis) -> Self {
        let mut figures = Self::of_tallies(sums, held);
        if let Some(errors) = &mut figures.standard_errors {
            errors.allocated_bytes = held.error(sums.allocated_bytes);
        }
        figures
    }

    /// Adds the error of the allocations, which follows from the sizes at each of the `sites`.
    pub(crate) fn with_count_error<'a>(
        mut self,
        sites: impl Iterator<Item = &'a Site>,
        basis: &Basis,
    ) -> Self {
        if let Some(errors) = &mut self.standard_errors {
            errors.allocations = basis.count_error(total(sites.map(|it| basis.site_variance(it))));
        }
        self
    }

    /// Like [`Self::of_sites`], but allocations and their bytes come from tallies and are exact.
    pub(crate) fn of_tallies(sums: Sums, held: &Basis) -> Self {
        let errors = held
            .error(sums.live_bytes)
            .zip(held.error(sums.bytes_at_peak));
        Self {
            allocations: sums.allocations,
            allocated_bytes: sums.allocated_bytes,
            live_bytes: held.is_present().then_some(sums.live_bytes),
            bytes_at_peak: held.is_present().then_some(sums.bytes_at_peak),
            standard_errors: errors.map(|(live_bytes, bytes_at_peak)| Errors {
                allocations: None,
                allocated_bytes: None,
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

    pub(crate) fn is_estimate(&self, metric: Metric) -> bool {
        self.standard_errors
            .is_some_and(|errors| metric.is_held() || errors.allocated_bytes.is_some())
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

/// Calls `add` with a domain's figures by scope path and thread name, in parts. The host's
/// allocations come from its tallies, which are exact in every mode, and all else from sites.
pub(crate) fn for_each_share(recording: &Snapshot, domain: DomainId, mut add: impl FnMut(Share)) {
    let is_host = domain == DomainId::HOST;
    for tally in recording.tallies.iter().filter(|_| is_host) {
        add(Share {
            path: tally.path,
            thread: tally.thread,
            sums: tally.into(),
        });
    }
    for site in recording
        .sites
        .iter()
        .filter(|site| site.place.domain == domain)
    {
        let mut sums = Sums::from(site);
        if is_host {
            (sums.allocations, sums.allocated_bytes) = (0, 0);
        }
        add(Share {
            path: site.place.path,
            thread: site.place.thread,
            sums,
        });
    }
}

pub(crate) struct Share {
    pub path: ScopePathId,
    pub thread: ThreadNameId,
    pub sums: Sums,
}
