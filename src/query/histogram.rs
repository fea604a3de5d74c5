//! The sizes or lifetimes of a view's blocks, summed over its sites.

use memprof_runtime::raw::DomainId;
use rustc_hash::FxHashMap;

use super::figures::{Basis, Metric, total};
use super::percentiles::Percentiles;
use super::selection::Selection;
use super::view::{View, unavailable};
use crate::profile::{Error, Profile};

/// What a histogram sorts blocks by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Histogram {
    /// Their size. It counts allocations or, for [`Metric::Allocated`], their bytes.
    Sizes,
    /// How long they lived. It counts freed blocks or, for [`Metric::Live`], live bytes by age.
    Lifetimes,
}

pub(crate) struct Bars {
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
    let (domain, metric) = (
        view.domains(recording)?[0],
        view.metric.unwrap_or(Metric::Allocations),
    );
    match (of, metric) {
        (Histogram::Sizes, Metric::Peak | Metric::Live) => {
            return Err(unavailable(
                "sizes are recorded for the metrics allocations and allocated only",
            ));
        }
        (Histogram::Lifetimes, Metric::Peak | Metric::Allocated) => {
            return Err(unavailable(
                "lifetimes are recorded for the metrics allocations and live only",
            ));
        }
        _ => {}
    }
    let basis = Basis::of(
        recording,
        domain,
        if of == Histogram::Sizes {
            metric
        } else {
            Metric::Live
        },
    );
    if let Basis::Absent(why) = basis {
        return Err(unavailable(why));
    }

    let selection = Selection::new(profile, view);
    let mut sums: FxHashMap<u64, u64> = FxHashMap::default();
    for site in &recording.sites {
        if site.place.domain != domain || selection.node(&site.place).is_none() {
            continue;
        }
        let buckets = match (of, metric) {
            (Histogram::Sizes, _) => &site.sizes,
            (Histogram::Lifetimes, Metric::Live) => &site.live_ages,
            (Histogram::Lifetimes, _) => &site.lifetimes,
        };
        // Bounds overstate sizes, so each site's bytes are scaled back to its true total.
        let rounded_up = || {
            buckets
                .iter()
                .map(|&(bound, count)| bound as f64 * count as f64)
                .sum::<f64>()
        };
        let scale =
            (metric == Metric::Allocated).then(|| site.allocated_bytes as f64 / rounded_up());
        for &(bound, count) in buckets {
            let weight = scale.map_or(count, |scale| {
                (bound as f64 * count as f64 * scale).round() as u64
            });
            let sum = sums.entry(bound).or_default();
            *sum = sum.saturating_add(weight);
        }
    }
    let buckets: Vec<_> = sums.into_iter().filter(|&(_, weight)| weight > 0).collect();
    Ok(Bars {
        domain,
        metric,
        basis,
        bars: by_powers_of_two(&buckets),
        total: total(buckets.iter().map(|it| it.1)),
        percentiles: Percentiles::of(&buckets),
        largest: buckets.iter().map(|it| it.0).max().unwrap_or_default(),
    })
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
