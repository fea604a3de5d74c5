//! Percentiles of the recorded histograms.

use hdrhistogram::Histogram;
use memprof_runtime::raw::Distribution;
use serde::Serialize;

use super::figures::total;

/// Each is the upper bound of the recorded bucket that it falls in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Percentiles {
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
}

impl Percentiles {
    /// `buckets` holds upper bounds and counts. Absent if it counts nothing.
    pub(crate) fn of(buckets: &[(u64, u64)]) -> Option<Self> {
        // The largest value that hdrhistogram can grow to hold.
        const LARGEST: u64 = u64::MAX / 4;
        let mut histogram = Histogram::<u64>::new(2).ok()?;
        // Scaled so that the sum of the counts cannot overflow.
        let scale = if total(buckets.iter().map(|it| it.1)) == u64::MAX {
            buckets.len() as u64
        } else {
            1
        };
        for &(bound, count) in buckets.iter().filter(|it| it.1 > 0) {
            histogram.record_n(bound.min(LARGEST), count / scale).ok()?;
        }
        // hdrhistogram rounds up to the end of its own, finer bucket.
        let at = |quantile| {
            let value = histogram.value_at_quantile(quantile);
            let bounds = buckets.iter().filter(|it| it.1 > 0).map(|it| it.0);
            bounds.filter(|&bound| bound.min(LARGEST) <= value).max()
        };
        Some(Self {
            p50: at(0.5)?,
            p90: at(0.9)?,
            p99: at(0.99)?,
        })
    }
}

/// How a figure varies from call to call. The extremes and the mean are exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Spread {
    pub min: u64,
    pub mean: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
}

impl Spread {
    /// Absent if no call has ended.
    pub(crate) fn of(distribution: &Distribution) -> Option<Self> {
        let Distribution {
            min,
            max,
            sum,
            ref histogram,
        } = *distribution;
        let Percentiles { p50, p90, p99 } = Percentiles::of(histogram)?;
        let [p50, p90, p99] = [p50, p90, p99].map(|bound| bound.min(max));
        let mean = sum.checked_div(total(histogram.iter().map(|it| it.1)))?;
        Some(Self {
            min,
            mean,
            p50,
            p90,
            p99,
            max,
        })
    }
}
