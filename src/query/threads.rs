//! The figures of each thread name. Memory counts for the thread that allocated it.

use std::cmp::Reverse;

use memprof_runtime::raw::Gauge;
use serde::Serialize;

use super::domains;
use super::figures::Figures;
use super::grouping::By;
use super::selection::Selection;
use crate::base::order::Order;
use crate::profile::Profile;

#[derive(Debug, Serialize)]
pub(crate) struct ThreadRow<'a> {
    pub name: &'a str,
    pub domain: &'a str,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Domain by domain, and in each by allocated bytes.
pub(crate) fn table(profile: &Profile) -> Vec<ThreadRow<'_>> {
    let (selection, recording) = (Selection::all(profile, By::Thread), &profile.recording);
    let mut rows = Vec::new();
    for (id, domain) in domains::all(recording) {
        let (figures, first) = (selection.figures(id), rows.len());
        rows.extend(selection.rows(id).into_iter().filter_map(|group| {
            Some(ThreadRow {
                name: recording.threads.get(group.key.index().checked_sub(1)?)?,
                domain: &domain.name,
                figures: figures(group.sums),
            })
        }));
        rows[first..].order_by_key(|row| (Reverse(row.figures.allocated_bytes), row.name));
    }
    rows
}

/// How many threads were alive over time.
#[derive(Serialize)]
pub(crate) struct LiveThreads {
    first: u64,
    pub most: u64,
    last: u64,
    /// Pairs of a time and a count: the first, the last, and each that differs from the one before.
    pub points: Vec<(u64, u64)>,
}

/// Absent where threads cannot be counted.
pub(crate) fn live(profile: &Profile) -> Option<LiveThreads> {
    let timeline = &profile.recording.timeline;
    let series = timeline
        .series
        .iter()
        .find(|it| it.gauge == Gauge::Threads)?;
    let points = timeline.times_ns.iter().zip(&series.values);
    let mut points =
        Vec::from_iter(points.filter_map(|(&time_ns, &count)| Some((time_ns, count?))));
    let last = points.pop()?;
    points.dedup_by_key(|point| point.1);
    points.push(last);
    Some(LiveThreads {
        first: points[0].1,
        most: points.iter().map(|point| point.1).max()?,
        last: last.1,
        points,
    })
}
