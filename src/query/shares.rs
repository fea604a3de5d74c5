//! A domain's figures at the nodes of a selection, with the sites that they came from.

use memprof_runtime::raw::{DomainId, ScopePathId, Site, Snapshot, ThreadNameId};
use rustc_hash::FxHashMap;

use super::figures::{Basis, Metric, Sums};
use super::selection::Selection;
use super::view::By;
use crate::profile::calls::CallId;
use crate::profile::names::SymbolId;

/// What one site or one tally adds to a node.
pub(crate) struct Share<'a> {
    pub node: CallId,
    pub path: ScopePathId,
    pub thread: ThreadNameId,
    pub sums: Sums,
    /// Absent for a tally, which has allocations and their bytes alone.
    pub site: Option<&'a Site>,
}

/// The shares that pass the selection's filters and have any figure. By scope or thread, the
/// host's allocations come from its tallies, which are exact in every mode.
pub(crate) fn of<'a>(
    recording: &'a Snapshot,
    selection: &'a Selection<'_>,
    by: By,
    domain: DomainId,
) -> impl Iterator<Item = Share<'a>> {
    let tallied = by != By::Stack && domain == DomainId::HOST;
    let tallies = recording.tallies.iter().filter(move |_| tallied);
    let tallies = tallies.filter_map(|tally| {
        Some(Share {
            node: selection.node_of_share(tally.path, tally.thread)?,
            path: tally.path,
            thread: tally.thread,
            sums: tally.into(),
            site: None,
        })
    });
    let sites = recording.sites.iter();
    let sites = sites.filter(move |site| site.place.domain == domain);
    let sites = sites.filter_map(move |site| {
        let mut sums = Sums::from(site);
        if tallied {
            (sums.allocations, sums.allocated_bytes) = (0, 0);
        }
        Some(Share {
            node: selection.node(&site.place)?,
            path: site.place.path,
            thread: site.place.thread,
            sums,
            site: Some(site),
        })
    });
    tallies
        .chain(sites)
        .filter(|share| share.sums != Sums::default())
}

/// What one figure of those shares rests on.
pub(crate) fn basis(recording: &Snapshot, by: By, domain: DomainId, metric: Metric) -> Basis {
    if by != By::Stack && !metric.is_held() {
        Basis::Exact
    } else {
        Basis::of(recording, domain, metric)
    }
}

/// For each node, the first node that is shown with the same frames.
pub(crate) fn first_alike(selection: &Selection<'_>) -> Vec<CallId> {
    let mut seen = FxHashMap::default();
    let mut first = vec![CallId::ROOT];
    for (id, node) in (0..).map(CallId).zip(&*selection.nodes).skip(1) {
        let key = (first[node.parent.index()], node.symbol);
        first.push(*seen.entry(key).or_insert(id));
    }
    first
}

/// The frames that lead to a node, innermost first.
pub(crate) fn frames<'a>(
    selection: &'a Selection<'_>,
    node: CallId,
) -> impl Iterator<Item = SymbolId> + 'a {
    let nodes = &selection.nodes;
    std::iter::successors(Some(node), |node| Some(nodes[node.index()].parent))
        .take_while(|&node| node != CallId::ROOT)
        .map(|node| nodes[node.index()].symbol)
}
