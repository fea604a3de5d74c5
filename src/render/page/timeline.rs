//! The history of a domain's sites, summed by the rows that the page lists.

use std::collections::BTreeMap;

use memprof_runtime::raw::{HistoryPoint, Snapshot};
use serde::Serialize;

use crate::query::sites::SiteRow;

#[derive(Serialize)]
pub(super) struct Point<'a> {
    time_ns: u64,
    checkpoint: Option<&'a str>,
    /// A row, the live bytes of those of its sites that the point lists, and how many those are.
    rows: Vec<(u32, u64, u32)>,
    /// Zero if the point lists every site of the domain that held anything.
    unlisted_at_most: u64,
}

pub(super) fn history<'a>(recording: &'a Snapshot, rows: &[SiteRow<'_>]) -> Vec<Point<'a>> {
    let mut row_of = vec![None; recording.sites.len()];
    for (at, row) in (0_u32..).zip(rows) {
        for site in &row.sites {
            row_of[site.index()] = Some(at);
        }
    }
    let point = |point: &'a HistoryPoint| {
        let mut sums = BTreeMap::<u32, (u64, u32)>::new();
        let mut smallest = u64::MAX;
        for &(site, bytes) in &point.live_bytes {
            if let Some(&Some(row)) = row_of.get(site.index()) {
                let (sum, sites) = sums.entry(row).or_default();
                (*sum, *sites) = (sum.saturating_add(bytes), *sites + 1);
                smallest = smallest.min(bytes);
            }
        }
        // The recorded bound is the largest of all domains. It says nothing about one with room
        // left in its list, and an unlisted site is never larger than a listed one.
        let listed: usize = sums.values().map(|&(_, sites)| sites as usize).sum();
        let is_full = listed >= memprof_runtime::limits::HISTORY_SITES;
        let rows = sums.into_iter().map(|(row, it)| (row, it.0, it.1));
        Point {
            time_ns: point.time_ns,
            checkpoint: point.checkpoint.as_deref(),
            rows: rows.collect(),
            unlisted_at_most: point.unlisted_at_most.min(smallest) * u64::from(is_full),
        }
    };
    recording.history.iter().map(point).collect()
}
