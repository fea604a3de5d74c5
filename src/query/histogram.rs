//! The sizes or lifetimes of a view's blocks, summed over its sites.

use memprof_runtime::raw::{DomainId, Site};

use super::buckets::summed;
use super::figures::{Amount, Basis, Metric, total};
use super::group;
use super::percentiles::Percentiles;
use super::selection::Selection;
use super::view::{View, unavailable};
use crate::profile::{Error, Profile};

named_enum! {
    /// What a histogram sorts blocks by.
    pub enum Histogram {
        /// Their size. It counts allocations or, for [`Metric::Allocated`], their bytes.
        Sizes = "sizes",
        /// How long they lived. It counts freed blocks or, for [`Metric::Live`], live bytes by age.
        Lifetimes = "lifetimes",
    }
}

pub(crate) struct Bars {
    pub of: Histogram,
    pub domain: DomainId,
    pub metric: Metric,
    pub basis: Basis,
    /// Inclusive upper bounds, which are consecutive powers of two, and what falls under each.
    pub bars: Vec<(u64, u64)>,
    pub total: u64,
    /// Absent if there is nothing to count.
    pub percentiles: Option<Percentiles>,
    /// The bound of the last bucket that was recorded.
    pub largest: u64,
}

pub(crate) fn bars(profile: &Profile, of: Histogram, view: &View) -> Result<Bars, Error> {
    let recording = &profile.recording;
    let domain = view.domains(recording)?[0];
    let metric = view.metric.unwrap_or(Metric::Allocations);
    let only = |what| Err(unavailable(format!("{what} only")));
    let basis = match (of, metric) {
        (Histogram::Sizes, Metric::Peak | Metric::Live) => {
            return only("sizes are recorded for the metrics allocations and allocated");
        }
        (Histogram::Lifetimes, Metric::Peak | Metric::Allocated) => {
            return only("lifetimes are recorded for the metrics allocations and live");
        }
        (Histogram::Sizes, _) => Basis::of(recording, domain, metric),
        (Histogram::Lifetimes, _) => Basis::of(recording, domain, Metric::Live),
    };
    let no_frames = || view.by.absence(profile, domain, Metric::Live);
    if let Some(why) = basis.clone().absence().or_else(no_frames) {
        return Err(unavailable(why));
    }

    let selection = Selection::new(profile, view);
    let sites = group::sites(recording, domain).filter_map(|it| selection.node(&it).and(it.site));
    let mut buckets = summed(sites.flat_map(|id| {
        let site = &recording.sites[id.index()];
        let buckets = match (of, metric) {
            (Histogram::Sizes, _) => &site.sizes,
            (Histogram::Lifetimes, Metric::Live) => &site.live_ages,
            (Histogram::Lifetimes, _) => &site.lifetimes,
        };
        // Bounds overstate sizes, so each site's bytes are scaled back to its true total.
        let bytes = |&(bound, count): &(u64, u64)| bound as f64 * count as f64;
        let scale = site.allocated_bytes as f64 / buckets.iter().map(bytes).sum::<f64>();
        buckets.iter().map(move |bucket| match metric {
            Metric::Allocated => (bucket.0, (bytes(bucket) * scale).round() as u64),
            _ => *bucket,
        })
    }));
    buckets.retain(|&(_, weight)| weight > 0);
    Ok(Bars {
        of,
        domain,
        metric,
        basis,
        bars: by_powers_of_two(&buckets),
        total: total(buckets.iter().map(|it| it.1)),
        percentiles: Percentiles::of(&buckets),
        largest: buckets.iter().map(|it| it.0).max().unwrap_or_default(),
    })
}

impl Bars {
    /// Whether the heights of the bars are counts, and not estimates.
    pub(crate) fn is_exact(&self) -> bool {
        (self.of, self.metric, &self.basis)
            == (Histogram::Sizes, Metric::Allocations, &Basis::Exact)
    }

    /// The sum of some of the bars, and a bound on its standard error where one is known.
    pub(crate) fn sum(&self, bars: &[(u64, u64)]) -> (u64, Option<u64>) {
        let variance = |&(bound, count): &(u64, u64)| self.basis.count_variance(count, bound / 2);
        let amount = Amount {
            value: total(bars.iter().map(|bar| bar.1)),
            count_variance: total(bars.iter().map(variance)),
            ..Amount::default()
        };
        // It would follow from the sizes of the freed blocks, which are not kept by lifetime.
        let is_known = (self.of, self.metric) != (Histogram::Lifetimes, Metric::Allocations);
        let error = self.basis.error_of(self.metric, amount);
        (amount.value, error.filter(|_| is_known))
    }
}

/// An estimate of the lifetimes of a site's blocks, added up. A live block counts with its age.
pub(crate) fn lifetimes_ns(site: &Site) -> f64 {
    // Times were rounded up to powers of two, so each is taken as the middle of its bucket.
    let weighted = |times: &[(u64, u64)]| {
        times.iter().fold((0.0, 0.0), |(sum, all), &(ns, count)| {
            (sum + 0.75 * ns as f64 * count as f64, all + count as f64)
        })
    };
    let ((freed_ns, _), (byte_ns, bytes)) = (weighted(&site.lifetimes), weighted(&site.live_ages));
    freed_ns + site.live_blocks as f64 * byte_ns / f64::max(bytes, 1.0)
}

fn by_powers_of_two(buckets: &[(u64, u64)]) -> Vec<(u64, u64)> {
    let power = |bound: u64| bound.checked_next_power_of_two().map_or(63, u64::ilog2);
    let powers = || buckets.iter().map(|&(bound, _)| power(bound));
    let (Some(first), Some(last)) = (powers().min(), powers().max()) else {
        return Vec::new();
    };
    let under = |at| total(buckets.iter().filter(|it| power(it.0) == at).map(|it| it.1));
    (first..=last).map(|at| (1 << at, under(at))).collect()
}
