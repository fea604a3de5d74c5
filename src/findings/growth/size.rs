//! The size of a rise, from the best figures that the profile has.

use memprof_runtime::raw::SiteId;

use super::rise::Rise;
use super::verdict::Judge;
use crate::query::figures::total;
use crate::query::group;

pub(super) struct Size {
    pub gain: u64,
    /// Its standard error, if it is an estimate.
    pub error: Option<f64>,
    /// Each site's part, in the order of the sites. Only their proportions count.
    pub by_site: Vec<u64>,
}

pub(super) fn of(judge: &Judge<'_>, sites: &[SiteId], rise: Rise) -> Size {
    let (mut gain, mut threshold) = (rise.gain(), judge.axis.sample_threshold(sites, rise.last));
    let at_points = |&site: &SiteId| match judge.axis.lists(site) {
        true => {
            let series = judge.series(&[site]);
            series[rise.last].saturating_sub(series[rise.first])
        }
        false => 0,
    };
    let mut by_site = Vec::from_iter(sites.iter().map(at_points));
    if let Some(held) = held_at_the_end(judge, sites, rise, threshold.is_some()) {
        gain = total(held.iter().copied()).saturating_sub(rise.from);
        if threshold.take().is_some() || rise.from == 0 {
            by_site = held;
        }
    }
    let distance = judge.search.marks(judge.domain).distance();
    let variance = distance
        .max(threshold)
        .map(|it| it as f64 * rise.from.saturating_add(rise.to) as f64);
    let mut error = variance.map(f64::sqrt);
    if let Some((variance, (by_total, others))) =
        variance.zip(distance.and_then(|it| by_the_total(judge, sites, rise, it)))
        && (by_total - gain as f64).abs() <= 4.0 * (variance + others).sqrt()
    {
        let weight = variance / (variance + others);
        gain = (weight * by_total + (1.0 - weight) * gain as f64) as u64;
        error = Some((weight * others).sqrt());
    }
    Size {
        gain,
        error,
        by_site,
    }
}

/// Every site's bytes are known at the snapshot and at the domain's peak. One of those is often
/// nearer to the end of the rise than its last point, and neither rests on the history's sample.
fn held_at_the_end(
    judge: &Judge<'_>,
    sites: &[SiteId],
    rise: Rise,
    is_sampled: bool,
) -> Option<Vec<u64>> {
    let (recording, points) = (&judge.search.profile.recording, &judge.axis.points);
    let is_snapshot = recording
        .history
        .last()
        .is_some_and(|it| std::ptr::eq(it, points[rise.last]));
    let peak_ns = recording.domains[judge.domain.index()].peak_ns;
    let is_near =
        peak_ns >= points[rise.top - 1].time_ns && judge.search.profile.period.contains(peak_ns);
    if judge.axis.by_checkpoint || rise.doubled_at.is_some() || !(is_snapshot || is_near) {
        return None;
    }
    let bytes = |&id: &SiteId| match judge.site(id) {
        site if is_snapshot => site.live_bytes,
        site => site.bytes_at_peak,
    };
    let held = Vec::from_iter(sites.iter().map(bytes));
    let sum = total(held.iter().copied());
    let fits = match is_sampled {
        true => sum.abs_diff(rise.to) <= rise.to / 4,
        false => rise.swing == 0 && sum >= rise.to && (sum - rise.to) / 2 <= rise.step,
    };
    fits.then_some(held)
}

/// In `sampled` the domain's total is exact. Its gain, less that of the other sites, is a second
/// estimate, and the better one where those hardly changed. Returns it with its variance.
fn by_the_total(
    judge: &Judge<'_>,
    sites: &[SiteId],
    rise: Rise,
    distance: u64,
) -> Option<(f64, f64)> {
    let totals = judge.totals()?;
    // The first sample comes some way into a rise, so the stretch begins a few pauses earlier.
    let lead = (rise.last - rise.first) as f64 * 3.0 * distance as f64 / rise.gain() as f64;
    let first = rise.first.saturating_sub(lead.ceil() as usize);
    let ours = rustc_hash::FxHashSet::from_iter(sites);
    let all = group::sites(&judge.search.profile.recording, judge.domain).filter_map(|it| it.site);
    let mut gain = totals[rise.last] as f64 - totals[first] as f64;
    let mut variance = (distance as f64).powi(2) + (rise.swing as f64).powi(2);
    for site in all.filter(|it| judge.axis.lists(*it) && !ours.contains(it)) {
        let series = judge.series(&[site]);
        let (from, to) = (series[first] as f64, series[rise.last] as f64);
        gain -= to - from;
        if series[first..=rise.last]
            .iter()
            .any(|&it| it != series[first])
        {
            // A block of many times the distance is sampled for certain.
            let mean_bytes = judge.site(site).allocated_bytes / judge.site(site).allocations.max(1);
            let chance = (-(mean_bytes as f64) / distance as f64).exp();
            variance += distance as f64 * (from + to) * chance;
        }
    }
    Some((gain, variance))
}
