//! The live bytes of sites over time, summed by row.

use std::collections::BTreeMap;

use memprof_runtime::limits::HISTORY_SITES;
use memprof_runtime::raw::{DomainId, HistoryPoint, SiteId, Snapshot};
use serde::Serialize;

use super::figures::Metric;
use super::group::{self, Share};
use super::grouping::By;
use super::holders;
use super::selection::Selection;
use super::view::View;
use crate::base::order::Order;
use crate::profile::Profile;

#[derive(Serialize)]
pub(crate) struct Point<'a, K> {
    pub time_ns: u64,
    checkpoint: Option<&'a str>,
    /// A row, the live bytes of those of its sites that the point lists, and how many those are.
    rows: Vec<(K, u64, usize)>,
    /// Zero if the point lists every site of the domain that held anything.
    unlisted_at_most: u64,
}

/// `row` gives the row of each site of one domain.
pub(crate) fn points<'a, K: Ord>(
    recording: &'a Snapshot,
    row: impl Fn(SiteId) -> Option<K>,
) -> Vec<Point<'a, K>> {
    let point = |point: &'a HistoryPoint| {
        let mut sums = BTreeMap::<K, (u64, usize)>::new();
        let mut smallest = u64::MAX;
        for &(site, bytes) in &point.live_bytes {
            if let Some(row) = row(site) {
                let (sum, sites) = sums.entry(row).or_default();
                (*sum, *sites) = (sum.saturating_add(bytes), *sites + 1);
                smallest = smallest.min(bytes);
            }
        }
        // The recorded bound is the largest of all domains. It says nothing about one with room
        // left in its list, and an unlisted site is never larger than a listed one.
        let is_full = sums.values().map(|it| it.1).sum::<usize>() >= HISTORY_SITES;
        Point {
            time_ns: point.time_ns,
            checkpoint: point.checkpoint.as_deref(),
            rows: Vec::from_iter(sums.into_iter().map(|(row, it)| (row, it.0, it.1))),
            unlisted_at_most: point.unlisted_at_most.min(smallest) * u64::from(is_full),
        }
    };
    recording.history.iter().map(point).collect()
}

/// Each row's bytes at every point, zero where it is not listed. Those that held most come first.
pub(crate) fn series<K: Clone + Ord>(points: &[Point<'_, K>]) -> Vec<(K, Vec<u64>)> {
    let mut series = BTreeMap::new();
    for (at, point) in points.iter().enumerate() {
        for (row, bytes, _) in point.rows.iter().cloned() {
            series.entry(row).or_insert_with(|| vec![0; points.len()])[at] = bytes;
        }
    }
    let mut series = Vec::from_iter(series);
    series.order_by_cached_key(|(_, bytes)| std::cmp::Reverse(bytes.iter().max().copied()));
    series
}

/// The times at which a domain's rows are known, and each row's live bytes at those times. Those
/// that held most come first. By holder, the rows are the roots and the times those of the scans.
pub(crate) fn tracks(
    selection: &Selection<'_>,
    view: &View,
    domain: DomainId,
) -> (Vec<u64>, Vec<(String, Vec<u64>)>) {
    let recording = selection.recording();
    if view.by == By::Holder {
        return of_roots(selection.profile, view, domain);
    }
    let points = points(recording, |site| {
        let share = Some(Share::of(recording, site)).filter(|it| it.place.domain == domain);
        Some(selection.location(selection.node(&share?)?))
    });
    let named = |(symbol, bytes)| (selection.symbol(symbol).to_string(), bytes);
    (
        points.iter().map(|it| it.time_ns).collect(),
        series(&points).into_iter().map(named).collect(),
    )
}

fn of_roots(
    profile: &Profile,
    view: &View,
    domain: DomainId,
) -> (Vec<u64>, Vec<(String, Vec<u64>)>) {
    let points = holders::all(profile).into_iter().map(|tree| {
        let time_ns = tree.scan.time_ns;
        let grouping = holders::frames::grouping(profile, [(Metric::Live, tree)]);
        let selection = Selection::with(profile, grouping, view);
        let shares = selection.shares(domain);
        let by_root = shares.filter_map(|(node, it)| Some((selection.frames(node).last()?, it)));
        let rows = group::by_key(by_root).into_iter();
        let rows = rows.map(|it| (selection.symbol(it.key).to_string(), it.sums.live_bytes, 0));
        Point {
            time_ns,
            checkpoint: None,
            rows: rows.collect(),
            unlisted_at_most: 0,
        }
    });
    let points: Vec<_> = points.collect();
    (
        points.iter().map(|it| it.time_ns).collect(),
        series(&points),
    )
}
