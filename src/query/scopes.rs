//! The figures of each scope, own and with its children.

use std::cmp::Reverse;

use memprof_runtime::raw::{DomainId, ScopePathId, Snapshot};
use serde::Serialize;

use super::domains::{self};
use super::figures::{Figures, total};
use super::grouping::By;
use super::percentiles::Spread;
use super::selection::Selection;
use crate::profile::Profile;

/// The figures of one scope, from [`Profile::scopes`].
#[derive(Debug, Serialize)]
pub struct ScopeRow<'a> {
    pub(crate) name: &'a str,
    pub(crate) calls: u64,
    /// Those that had not ended. Absent after a reset: calls from before it may have ended since.
    pub(crate) open_calls: Option<u64>,
    /// Those whose futures were dropped before they completed, as a runtime does when it shuts down.
    pub(crate) cancelled_calls: Option<u64>,
    #[serde(flatten)]
    pub(crate) host: ScopeFigures,
    pub(crate) call_peak_bytes: u64,
    pub(crate) duration_ns: Option<Spread>,
    pub(crate) bytes_per_call: Option<Spread>,
    /// The other domains in which it allocated or holds anything.
    pub(crate) domains: Vec<InDomain<'a>>,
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

impl ScopeRow<'_> {
    /// With its children. Absent if it used none of a domain other than the host.
    pub(crate) fn figures(&self, domain: &str) -> Option<Figures> {
        let other = self.domains.iter().find(|it| it.name == domain);
        let host = (domain == "host").then_some(self.host);
        Some(host.or(other.map(|it| it.figures))?.with_children)
    }
}

/// Every scope, by allocated bytes on the host.
pub(crate) fn table(profile: &Profile) -> Vec<ScopeRow<'_>> {
    let (selection, recording) = (Selection::all(profile, By::Scope), &profile.recording);
    let host = in_domain(&selection, DomainId::HOST);
    let rows = recording
        .scopes
        .iter()
        .zip(host)
        .map(|(scope, host)| ScopeRow {
            name: &scope.name,
            calls: scope.calls,
            cancelled_calls: scope.cancelled_calls,
            open_calls: (recording.since_ns == 0).then(|| {
                let ended = total(scope.durations.histogram.iter().map(|it| it.1));
                scope.calls.saturating_sub(ended)
            }),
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
        for (row, figures) in rows.iter_mut().zip(in_domain(&selection, id)) {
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

/// In the order of the scopes.
fn in_domain(selection: &Selection<'_>, domain: DomainId) -> Vec<ScopeFigures> {
    let figures = selection.figures(domain);
    let rows = selection
        .totals(domain)
        .into_iter()
        .map(|sums| ScopeFigures {
            with_children: figures(sums),
            ..ScopeFigures::default()
        });
    let mut rows: Vec<_> = rows.collect();
    for own in selection.rows(domain) {
        let row = &mut rows[own.key.index()];
        (row.own_allocations, row.own_allocated_bytes) =
            (own.sums.allocations, own.sums.allocated_bytes);
    }
    // The first symbol stands for no scope.
    rows.split_off(1)
}

/// The name of the innermost scope of a path.
pub(crate) fn innermost(recording: &Snapshot, path: ScopePathId) -> Option<&str> {
    let found = recording.scope_paths.get(path.index());
    let scope = found.filter(|_| path != ScopePathId::NONE)?.scope;
    Some(&recording.scopes.get(scope.index())?.name)
}
