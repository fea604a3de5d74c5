//! The live bytes of sites over time, summed by row.

use std::collections::BTreeMap;

use memprof_runtime::limits::HISTORY_SITES;
use memprof_runtime::raw::{HistoryPoint, SiteId, Snapshot};
use serde::Serialize;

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
pub(crate) fn series<K: Copy + Ord>(points: &[Point<'_, K>]) -> Vec<(K, Vec<u64>)> {
    let mut series = BTreeMap::new();
    for (at, point) in points.iter().enumerate() {
        for &(row, bytes, _) in &point.rows {
            series.entry(row).or_insert_with(|| vec![0; points.len()])[at] = bytes;
        }
    }
    let mut series = Vec::from_iter(series);
    series.sort_by_cached_key(|(_, bytes)| std::cmp::Reverse(bytes.iter().max().copied()));
    series
}
