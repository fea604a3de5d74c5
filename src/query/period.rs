//! What changed in the part of the run that is looked at.

use std::cmp::Reverse;

use serde::Serialize;

use super::figures::{Basis, Metric};
use super::group;
use super::sites::Location;
use crate::base::order::Order;
use crate::profile::{Period, Profile};

#[derive(Serialize)]
pub(crate) struct PeriodTable<'a> {
    /// The times of the nearest points of the history, between which the figures hold.
    pub from_ns: u64,
    pub to_ns: u64,
    /// In all domains. Absent in profiles of format version 1.
    pub allocations: Option<u64>,
    pub allocated_bytes: Option<u64>,
    /// The lines whose live bytes changed, the largest change first.
    pub sites: Vec<Change<'a>>,
}

#[derive(Serialize)]
pub(crate) struct Change<'a> {
    pub domain: &'a str,
    #[serde(flatten)]
    pub location: Location,
    pub first_bytes: u64,
    pub last_bytes: u64,
    /// The most at any point of the period. It shows a rise that was freed before the end.
    pub highest_bytes: u64,
    pub estimated: bool,
}

/// Absent if the whole run is looked at.
pub(crate) fn table(profile: &Profile) -> Option<PeriodTable<'_>> {
    let (recording, period) = (&profile.recording, profile.period);
    (period != Period::default()).then_some(())?;
    let history = &recording.history;
    let nearest = |ns: u64| (0..history.len()).min_by_key(|&at| history[at].time_ns.abs_diff(ns));
    let to_ns = period.to_ns.unwrap_or(u64::MAX);
    let points = history.get(nearest(period.from_ns)?..=nearest(to_ns)?)?;
    let ends = [points.first()?, points.last()?];
    let entries = points.iter().enumerate().flat_map(|(at, point)| {
        let is_whole = point.smaller_threshold == 0;
        let listed = point
            .live_bytes
            .iter()
            .map(move |it| (it.0, at, it.1, true));
        listed.chain(
            point
                .smaller
                .iter()
                .map(move |it| (it.0, at, it.1, is_whole)),
        )
    });
    let lines = group::rows(entries, |it| {
        (
            recording.sites[it.0.index()].place.domain,
            profile.location(it.0),
        )
    });
    let changes = lines
        .into_iter()
        .filter_map(|((domain, location), entries)| {
            // At each point: the live bytes, and whether they rest on a sample of the sites.
            let mut levels = vec![(0_u64, false); points.len()];
            for (_, at, bytes, is_whole) in entries {
                levels[at] = (
                    levels[at].0.saturating_add(bytes),
                    levels[at].1 || !is_whole,
                );
            }
            let [first, last, highest] = [*levels.first()?, *levels.last()?, *levels.iter().max()?];
            let basis = Basis::of(recording, domain, Metric::Live);
            (basis.is_present() && highest.0 > first.0.min(last.0)).then(|| Change {
                domain: &recording.domains[domain.index()].name,
                location: location.into(),
                first_bytes: first.0,
                last_bytes: last.0,
                highest_bytes: highest.0,
                estimated: basis != Basis::Exact || first.1 || last.1 || highest.1,
            })
        });
    let mut sites = Vec::from_iter(changes);
    sites.order_by_key(|it| Reverse(it.highest_bytes - it.first_bytes.min(it.last_bytes)));
    let work = ends[0].work.zip(ends[1].work);
    Some(PeriodTable {
        from_ns: ends[0].time_ns,
        to_ns: ends[1].time_ns,
        allocations: work.map(|(from, to)| to.allocations.saturating_sub(from.allocations)),
        allocated_bytes: work
            .map(|(from, to)| to.allocated_bytes.saturating_sub(from.allocated_bytes)),
        sites,
    })
}
