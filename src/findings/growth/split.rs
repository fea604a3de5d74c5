//! Finds the part of a function's sites that grows. A helper can fill a cache for one caller and
//! leak for another, and a leak can be spread over any number of stacks.

use memprof_runtime::raw::SiteId;

use super::rise::Rise;
use super::verdict::{Doubt, Judge, Verdict};
use crate::profile::calls::{CallId, Calls};
use crate::profile::names::Origin;
use crate::query::group;

/// Sites are told apart by at most this many forks of their stacks.
const MOST_FORKS: u32 = 8;
const FEWEST_SAMPLES: u64 = 64;

/// Sites that rise together.
pub(super) struct Part {
    pub sites: Vec<SiteId>,
    pub rise: Rise,
    pub doubt: Option<Doubt>,
}

/// A site, and the call of its stack that comes next on the way outwards.
type Cursor = (SiteId, CallId);

/// The parts that grow, and those that may.
pub(super) fn parts(judge: &Judge<'_>, sites: &[SiteId]) -> Vec<Part> {
    let calls = judge.search.profile.calls();
    let shown_call = |&site: &SiteId| {
        let stack = judge.site(site).place.stack;
        let mut call = calls.end(stack);
        while call != CallId::ROOT && calls.nodes[call.index()].symbol != calls.location(stack) {
            call = calls.nodes[call.index()].parent;
        }
        (site, call)
    };
    search(judge, sites.iter().map(shown_call).collect(), MOST_FORKS).0
}

/// Also returns whether these sites, taken together, are healthy or level off.
fn search(judge: &Judge<'_>, cursors: Vec<Cursor>, forks: u32) -> (Vec<Part>, bool) {
    let sites = ids(&cursors);
    let verdict = judge.verdict(&sites);
    let enough = match verdict {
        // A small branch has too few sites in the history's sample to be judged by itself.
        Verdict::Grows(rise) => match judge.axis.sample_threshold(&sites, rise.last) {
            Some(threshold) => (rise.gain() / 32).max(threshold.saturating_mul(FEWEST_SAMPLES)),
            None => rise.gain() / 32,
        },
        _ => judge.search.limits.growth_bytes,
    };
    let is_large = |it: &Vec<Cursor>| judge.series(&ids(it)).into_iter().any(|it| it >= enough);
    let branches = if forks > 0 {
        fork(judge, cursors)
    } else {
        Vec::new()
    };
    let (large, small): (Vec<_>, Vec<_>) = branches.into_iter().partition(is_large);
    let (mut parts, mut suspects) = (Vec::new(), ids(&small.concat()));
    // A leak can pass from caller to caller, so that none grows alone. Then none has most of it.
    let (has_large, mut is_mostly_healthy) = (!large.is_empty(), false);
    for branch in large {
        let all = ids(&branch);
        let (found, is_healthy) = search(judge, branch, forks - 1);
        let growing = found.iter().filter(|it| it.doubt.is_none());
        let growing = Vec::from_iter(growing.flat_map(|it| it.sites.iter().copied()));
        if let (true, Verdict::Grows(rise)) = (is_healthy && growing.is_empty(), verdict) {
            let series = judge.series(&all);
            is_mostly_healthy |= series[rise.first..=rise.last].iter().max()
                > Some(&series[rise.first].saturating_add(rise.gain() / 2));
        }
        let is_unknown = growing.is_empty() && !is_healthy;
        suspects.extend(if is_unknown { all } else { growing });
        parts.extend(found);
    }
    let part = |sites, rise, doubt| vec![Part { sites, rise, doubt }];
    let narrowed = has_large && suspects.len() < sites.len();
    let parts = match (narrowed.then(|| judge.verdict(&suspects)), verdict) {
        (Some(Verdict::Grows(rise)), _) => part(suspects, rise, None),
        (Some(_), _) if is_mostly_healthy || parts.iter().any(|it| it.doubt.is_none()) => parts,
        (_, Verdict::Grows(rise)) => part(sites, rise, None),
        (_, Verdict::Unclear(rise, doubt)) if parts.iter().all(|it| it.doubt.is_some()) => {
            part(sites, rise, Some(doubt))
        }
        _ => parts,
    };
    let is_healthy = is_mostly_healthy && parts.is_empty()
        || matches!(
            verdict,
            Verdict::Healthy | Verdict::Unclear(_, Doubt::Slowing)
        );
    (parts, is_healthy)
}

fn ids(cursors: &[Cursor]) -> Vec<SiteId> {
    cursors.iter().map(|it| it.0).collect()
}

/// Splits sites where their stacks first differ on the way outwards, or else by what they call.
/// Empty if they have one stack.
fn fork(judge: &Judge<'_>, mut cursors: Vec<Cursor>) -> Vec<Vec<Cursor>> {
    let calls = judge.search.profile.calls();
    let symbol = |it: &Cursor| calls.nodes[it.1.index()].symbol;
    while cursors.iter().any(|it| it.1 != CallId::ROOT) {
        let is_fork = cursors.iter().any(|it| symbol(it) != symbol(&cursors[0]));
        let outward = |it: &mut Cursor| it.1 = caller(calls, it.1);
        if is_fork {
            let mut branches =
                Vec::from_iter(group::rows(cursors, symbol).into_iter().map(|it| it.1));
            branches.iter_mut().flatten().for_each(outward);
            return branches;
        }
        cursors.iter_mut().for_each(outward);
    }
    let stacks = group::rows(cursors, |it| judge.site(it.0).place.stack);
    let is_fork = stacks.len() > 1;
    stacks
        .into_iter()
        .map(|it| it.1)
        .filter(|_| is_fork)
        .collect()
}

/// The nearest caller outside std.
fn caller(calls: &Calls, call: CallId) -> CallId {
    let outer = std::iter::successors(Some(call), |it| Some(calls.nodes[it.index()].parent));
    let origin = |call: &CallId| calls.symbol(calls.nodes[call.index()].symbol).origin;
    let mut outer = outer.skip(1);
    outer
        .find(|it| *it == CallId::ROOT || origin(it) != Origin::Std)
        .unwrap_or(CallId::ROOT)
}
