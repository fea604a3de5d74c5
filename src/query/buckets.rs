//! Sums over the recorded histograms.

use std::collections::BTreeMap;

use memprof_runtime::raw::Histogram;

use super::figures::total;

/// The sum of histograms.
pub(crate) fn merged<'a>(histograms: impl Iterator<Item = &'a Histogram>) -> Histogram {
    summed(histograms.flatten().copied())
}

/// The counts of each bound added up.
pub(crate) fn summed(buckets: impl Iterator<Item = (u64, u64)>) -> Histogram {
    let mut sums = BTreeMap::<u64, u64>::new();
    for (bound, count) in buckets {
        let sum = sums.entry(bound).or_default();
        *sum = sum.saturating_add(count);
    }
    sums.into_iter().collect()
}

/// The sum of the counts of the buckets whose bounds are `wanted`.
pub(crate) fn counted(histogram: &Histogram, wanted: impl Fn(u64) -> bool) -> u64 {
    total(histogram.iter().filter(|it| wanted(it.0)).map(|it| it.1))
}

/// `value * part / whole`, which cannot overflow, and is zero as a share of nothing.
pub(crate) fn scaled(value: u64, part: u64, whole: u64) -> u64 {
    let scaled = (u128::from(value) * u128::from(part)).checked_div(whole.into());
    scaled.unwrap_or(0).try_into().unwrap_or(u64::MAX)
}
