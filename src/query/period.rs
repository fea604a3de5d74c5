//! What changed in the part of the run that is looked at.

use std::cmp::Reverse;

use serde::Serialize;

use super::figures::{Basis, Metric, total};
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
    pub estimated: bool,
}

/// Absent if the whole run is looked at.
pub(crate) fn table(profile: &Profile) -> Option<PeriodTable<'_>> {
    let (recording, period) = (&profile.recording, profile.period);
    (period != Period::default()).then_some(())?;
    let nearest = |ns: u64| {
        recording
            .history
            .iter()
            .min_by_key(|it| it.time_ns.abs_diff(ns))
    };
    let ends = [
        nearest(period.from_ns)?,
        nearest(period.to_ns.unwrap_or(u64::MAX))?,
    ];
    let entries = ends.iter().enumerate().flat_map(|(end, point)| {
        let is_whole = point.smaller_threshold == 0;
        let listed = point
            .live_bytes
            .iter()
            .map(move |&(site, bytes)| (site, end, bytes, true));
        listed.chain(
            point
                .smaller
                .iter()
                .map(move |&(site, bytes)| (site, end, bytes, is_whole)),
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
            let held = |end| total(entries.iter().filter(|it| it.1 == end).map(|it| it.2));
            let basis = Basis::of(recording, domain, Metric::Live);
            (basis.is_present() && held(0) != held(1)).then(|| Change {
                domain: &recording.domains[domain.index()].name,
                location: location.into(),
                first_bytes: held(0),
                last_bytes: held(1),
                estimated: basis != Basis::Exact || entries.iter().any(|it| !it.3),
            })
        });
    let mut sites = Vec::from_iter(changes);
    sites.order_by_key(|it| Reverse(it.first_bytes.abs_diff(it.last_bytes)));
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
