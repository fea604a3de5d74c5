//! The figures of each scope, own and with its children.

use std::cmp::Reverse;

use memprof_runtime::raw::{DomainId, Snapshot};
use serde::Serialize;

use super::domains;
use super::figures::{Basis, Figures, Metric, Sums, for_each_share};
use super::percentiles::Spread;

#[derive(Debug, Serialize)]
pub(crate) struct ScopeRow<'a> {
    pub name: &'a str,
    pub calls: u64,
    #[serde(flatten)]
    pub host: ScopeFigures,
    pub call_peak_bytes: u64,
    pub duration_ns: Option<Spread>,
    pub bytes_per_call: Option<Spread>,
    /// The other domains in which it allocated or holds anything.
    pub domains: Vec<InDomain<'a>>,
}

/// A scope's figures in one domain.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct ScopeFigures {
    #[serde(flatten)]
    pub with_children: Figures,
    pub own_allocations: u64,
    pub own_allocated_bytes: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct InDomain<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub figures: ScopeFigures,
}

/// Every scope, by allocated bytes on the host.
pub(crate) fn table(recording: &Snapshot) -> Vec<ScopeRow<'_>> {
    let outermost = outermost(recording);
    let host = in_domain(recording, DomainId::HOST, &outermost);
    let rows = recording
        .scopes
        .iter()
        .zip(host)
        .map(|(scope, host)| ScopeRow {
            name: &scope.name,
            calls: scope.calls,
            host,
            call_peak_bytes: scope.call_peak_bytes,
            duration_ns: Spread::of(&scope.durations),
            bytes_per_call: Spread::of(&scope.bytes_per_call),
            domains: Vec::new(),
        });
    let mut rows: Vec<_> = rows.collect();
    let is_used =
        |it: &Figures| it.allocations > 0 || it.live_bytes.max(it.bytes_at_peak) > Some(0);
    for (id, domain) in domains::all(recording).skip(1) {
        for (row, figures) in rows.iter_mut().zip(in_domain(recording, id, &outermost)) {
            if is_used(&figures.with_children) {
                row.domains.push(InDomain {
                    name: &domain.name,
                    figures,
                });
            }
        }
    }
    // The runtime keeps some names in reserve, such as the one that others fold into.
    rows.retain(|row| row.calls > 0 || is_used(&row.host.with_children) || !row.domains.is_empty());
    rows.sort_by_key(|row| (Reverse(row.host.with_children.allocated_bytes), row.name));
    rows
}

fn in_domain(recording: &Snapshot, domain: DomainId, outermost: &[bool]) -> Vec<ScopeFigures> {
    let paths = &recording.scope_paths;
    let mut below = vec![Sums::default(); paths.len()];
    let mut own = vec![Sums::default(); recording.scopes.len()];
    let mut with_children = own.clone();
    for_each_share(recording, domain, |share| {
        if let Some(path) = paths
            .get(share.path.index())
            .filter(|_| share.path.index() > 0)
        {
            below[share.path.index()] += share.sums;
            own[path.scope.index()] += share.sums;
        }
    });
    for (at, path) in paths.iter().enumerate().skip(1).rev() {
        let sums = below[at];
        below[path.parent.index()] += sums;
        if outermost[at] {
            with_children[path.scope.index()] += sums;
        }
    }
    let held = Basis::of(recording, domain, Metric::Live);
    let figures = with_children
        .into_iter()
        .zip(own)
        .map(|(all, own)| ScopeFigures {
            with_children: Figures::of_tallies(all, &held),
            own_allocations: own.allocations,
            own_allocated_bytes: own.allocated_bytes,
        });
    figures.collect()
}

/// For each path, whether its scope is not also one of those around it. Counting only these
/// paths, with all that is below them, counts recursion once.
fn outermost(recording: &Snapshot) -> Vec<bool> {
    enum Step {
        Enter(usize),
        Leave(usize),
    }
    let paths = &recording.scope_paths;
    let mut children = vec![Vec::new(); paths.len().max(1)];
    for (at, path) in paths.iter().enumerate().skip(1) {
        children[path.parent.index()].push(at);
    }
    let mut outermost = vec![false; paths.len()];
    let mut open = vec![0_usize; recording.scopes.len()];
    let mut steps: Vec<_> = children[0].iter().copied().map(Step::Enter).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(at) => {
                let scope = paths[at].scope.index();
                outermost[at] = open[scope] == 0;
                open[scope] += 1;
                steps.push(Step::Leave(scope));
                steps.extend(children[at].iter().copied().map(Step::Enter));
            }
            Step::Leave(scope) => open[scope] -= 1,
        }
    }
    outermost
}
