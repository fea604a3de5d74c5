//! `growth`: a function's live bytes keep rising as the program works, or from checkpoint to
//! checkpoint.

mod axis;
mod innocent;
mod progress;
mod rise;
mod size;
mod split;
mod stopping;
pub(super) mod threads;
mod verdict;
mod words;

use std::cmp::Reverse;

use memprof_runtime::raw::DomainId;

use super::{Finding, FindingKind, KINDS, Search, Thresholds};
use crate::base::order::Order;
use crate::base::units;
use crate::profile::Profile;
use crate::query::figures::{Basis, Metric};
use crate::query::{askers, group};
use axis::Axis;
use rise::Shape;
use split::Part;
use verdict::{Doubt, Judge, Verdict};

/// The report names this many rises that it cannot judge.
const MOST_DOUBTS: usize = 2;

pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    each_part(search, |judge, part| {
        findings.extend(part.doubt.is_none().then(|| words::finding(judge, part)));
    });
    findings
}

/// What this run cannot tell, in words that follow `growth`.
pub(super) fn gaps(profile: &Profile, limits: &Thresholds, has_sites: bool) -> Vec<String> {
    if limits.off.contains(&FindingKind::Growth) {
        return Vec::new();
    }
    let (askers, row) = (&askers::all(profile), &KINDS[FindingKind::Growth as usize]);
    let mut gaps = doubts(&Search {
        profile,
        limits,
        askers,
        scans: &[],
        row,
    });
    let too_short = too_short(profile, limits).filter(|_| has_sites && gaps.is_empty());
    gaps.extend(too_short.map(|why| format!(": {why}")));
    gaps
}

/// The largest rises that may be healthy work.
fn doubts(search: &Search<'_>) -> Vec<String> {
    let mut doubts = Vec::new();
    each_part(search, |judge, part| {
        let peak_bytes = search.profile.recording.domains[judge.domain.index()].peak_bytes;
        let gain = part.rise.gain();
        if let Some(doubt) = part
            .doubt
            .filter(|_| gain as f64 >= search.limits.share * peak_bytes as f64)
        {
            doubts.push((Reverse(gain), words::doubt(judge, part, doubt)));
        }
    });
    doubts.order_by(Ord::cmp);
    doubts
        .into_iter()
        .take(MOST_DOUBTS)
        .map(|it| it.1)
        .collect()
}

/// Checkpoints are the program's own word on its work, so they are asked first.
fn each_part(search: &Search<'_>, mut take: impl FnMut(&Judge<'_>, &Part)) {
    let (profile, recording) = (search.profile, &search.profile.recording);
    let axes = [true, false].map(|by_checkpoint| Axis::new(profile, by_checkpoint));
    for domain in (0..recording.domains.len() as u32).map(DomainId) {
        if recording.domains[domain.index()].frees_unseen.is_some() {
            continue;
        }
        let [by_checkpoint, by_work] = axes.each_ref().map(|axis| Judge {
            search,
            axis,
            domain,
        });
        let functions = group::by(group::sites(recording, domain), |share| {
            let site = share
                .site
                .filter(|_| !profile.managed.is_idle(share.place.mark))?;
            let held = share.sums.live_bytes.max(share.sums.bytes_at_peak);
            (held > 0 || axes.iter().any(|it| it.lists(site)))
                .then(|| &profile.location(site).function)
        });
        let mut is_named = false;
        for function in functions {
            for judge in [&by_checkpoint, &by_work] {
                if judge
                    .series(&function.ids)
                    .into_iter()
                    .all(|it| it < search.limits.growth_bytes.max(1))
                {
                    continue;
                }
                let mut parts = split::parts(judge, &function.ids);
                parts.retain(|it| it.doubt.is_none() || !judge.axis.by_checkpoint);
                parts.iter().for_each(|part| take(judge, part));
                is_named |= !parts.is_empty();
                if !parts.is_empty() {
                    break;
                }
            }
        }
        if !is_named && Basis::of(recording, domain, Metric::Live) != Basis::Exact {
            without_a_line(&by_work).inspect(|part| take(&by_work, part));
        }
    }
}

/// A domain's total is exact in every mode, so it shows a rise that samples are too few for.
fn without_a_line(judge: &Judge<'_>) -> Option<Part> {
    let Shape::Rises(rise) = judge.shape(&judge.totals()?, |_| judge.search.limits.growth_bytes)
    else {
        return None;
    };
    let (sites, doubt) = (Vec::new(), Some(Doubt::NoLine));
    matches!(judge.weigh(&sites, rise), Verdict::Grows(_)).then_some(Part { sites, rise, doubt })
}

/// Why no rise could have been found, if the run was too short for one.
pub(super) fn too_short(profile: &Profile, limits: &Thresholds) -> Option<String> {
    let points = profile.recording.history.iter();
    let points = Vec::from_iter(points.filter(|it| profile.period.contains(it.time_ns)));
    let checkpoints = points.iter().flat_map(|it| &it.checkpoint).count();
    let lasted_ns = match (
        points.first().and_then(|it| it.work),
        points.last().and_then(|it| it.work),
    ) {
        (Some(first), Some(last)) => last.active_ns.saturating_sub(first.active_ns),
        _ => profile.recording.taken_ns,
    };
    if lasted_ns >= limits.growth_time_ns || checkpoints as u64 >= limits.growth_checkpoints {
        return None;
    }
    let [needed, lasted] = [limits.growth_time_ns, lasted_ns].map(units::duration);
    let time = match points.len() < profile.recording.history.len() {
        true => format!("the period has {lasted} of work, and it takes {needed}"),
        false => format!("it takes a run of {needed}"),
    };
    let calls = limits.growth_checkpoints;
    Some(format!("{time} or {calls} calls of memprof::checkpoint"))
}
