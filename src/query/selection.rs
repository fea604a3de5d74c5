//! A grouping with a view's filters applied, and a domain's figures by its nodes and frames.

use std::hash::Hash;
use std::mem::replace;

use memprof_runtime::raw::{DomainId, Place, Snapshot};
use rustc_hash::FxHashMap;

use super::figures::{Basis, Figures, Metric, Sums};
use super::fold::{self, Fold};
use super::group::{self, Group, Share};
use super::grouping::{By, Grouping, Source};
use super::view::View;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Symbol, SymbolId};

pub(crate) struct Selection<'a> {
    pub profile: &'a Profile,
    pub grouping: Grouping<'a>,
    by: By,
    /// For each node, whether what ends there passes the filters. Empty if there are none.
    kept: Vec<bool>,
    /// For each node, where what ends there goes once frames are folded. Empty if none are.
    folded: Vec<CallId>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(profile: &'a Profile, view: &View) -> Self {
        Self::with(profile, Grouping::new(profile, view.by), view)
    }

    pub(super) fn with(profile: &'a Profile, mut grouping: Grouping<'a>, view: &View) -> Self {
        let [wanted, unwanted] = [&view.only, &view.without].map(|texts| {
            let matches = |symbol: &Symbol| texts.iter().any(|text| symbol.contains(text));
            Vec::from_iter(grouping.symbols.iter().map(matches))
        });
        let kept = filter(&grouping.nodes, view, &wanted, &unwanted);
        let folded = match view.folding() {
            Fold::None => Vec::new(),
            fold => fold::apply(&mut grouping, fold, &wanted),
        };
        Self {
            profile,
            grouping,
            by: view.by,
            kept,
            folded,
        }
    }

    /// With no filter.
    pub(crate) fn all(profile: &'a Profile, by: By) -> Self {
        Self::new(profile, &View::new().by(by))
    }

    pub(crate) fn recording(&self) -> &'a Snapshot {
        &self.profile.recording
    }

    pub(crate) fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.grouping.symbols[id.index()]
    }

    /// The node at which a share ends, unless it is filtered out.
    pub(crate) fn node(&self, share: &Share) -> Option<CallId> {
        self.shown((self.grouping.end)(share))
    }

    fn shown(&self, node: CallId) -> Option<CallId> {
        let is_kept = self.kept.get(node.index()) != Some(&false);
        is_kept.then(|| *self.folded.get(node.index()).unwrap_or(&node))
    }

    /// What the shares that end at a node are shown as.
    pub(crate) fn location(&self, node: CallId) -> SymbolId {
        self.grouping.nodes[node.index()].location
    }

    /// The frames that lead to a node, innermost first.
    pub(crate) fn frames(&self, node: CallId) -> impl Iterator<Item = SymbolId> {
        let nodes = &self.grouping.nodes;
        std::iter::successors(Some(node), |node| Some(nodes[node.index()].parent))
            .take_while(|&node| node != CallId::ROOT)
            .map(|node| nodes[node.index()].symbol)
    }

    /// What one figure of a domain's shares rests on.
    pub(crate) fn basis(&self, domain: DomainId, metric: Metric) -> Basis {
        let of_sites = Basis::of(self.recording(), domain, metric);
        match (&self.grouping.source, of_sites) {
            (Source::Tallies, _) if !metric.is_held() => Basis::Exact,
            (Source::Sites, absent @ Basis::Absent(_)) => absent,
            (_, basis) => {
                (self.by.absence(self.profile, domain, metric)).map_or(basis, Basis::Absent)
            }
        }
    }

    /// Gives sums of a domain's shares their errors, and drops what was not measured.
    pub(crate) fn figures(&self, domain: DomainId) -> impl Fn(Sums) -> Figures + use<> {
        let [made, held] = [Metric::Allocated, Metric::Live].map(|it| self.basis(domain, it));
        move |sums| Figures::new(sums, &made, &held)
    }

    /// A domain's shares that pass the filters and have any figure, each with its node.
    pub(crate) fn shares(&self, domain: DomainId) -> impl Iterator<Item = (CallId, Share)> {
        let recording = self.recording();
        let (is_tallied, own) = match &self.grouping.source {
            Source::Sites => (false, None),
            Source::Tallies => (domain == DomainId::HOST, None),
            Source::Own(shares) => (false, Some(shares)),
        };
        let tallies = recording.tallies.iter().filter(move |_| is_tallied);
        let tallies = tallies.map(|tally| Share {
            place: Place {
                path: tally.path,
                thread: tally.thread,
                ..Place::default()
            },
            sums: tally.into(),
            site: None,
        });
        let sites = group::sites(recording, domain).take_while(move |_| own.is_none());
        let sites = sites.map(move |mut share| {
            if is_tallied {
                (share.sums.allocations, share.sums.allocated_bytes) = (0, 0);
            }
            share
        });
        let shares = tallies
            .chain(sites)
            .map(|it| ((self.grouping.end)(&it), it));
        let own = own.into_iter().flatten().copied();
        let shares = shares.chain(own.filter(move |it| it.1.place.domain == domain));
        let shares = shares.filter(|(_, share)| !share.sums.is_empty());
        shares.filter_map(|(node, share)| Some((self.shown(node)?, share)))
    }

    /// The shares by what they are shown as.
    pub(crate) fn rows(&self, domain: DomainId) -> Vec<Group<SymbolId>> {
        let shares = self.shares(domain);
        group::by_key(shares.map(|(node, share)| (self.location(node), share)))
    }

    /// The same, but a row includes those below it where the grouping says so.
    pub(crate) fn table(&self, domain: DomainId) -> Vec<Group<SymbolId>> {
        if !self.grouping.is_nested {
            return self.rows(domain);
        }
        let totals = (0..).map(SymbolId).zip(self.totals(domain));
        let used = totals.filter(|(_, sums)| !sums.is_empty());
        used.map(|(key, sums)| Group {
            key,
            sums,
            ids: Vec::new(),
        })
        .collect()
    }

    /// The shares by all of their frames, and then by what `label` says of them.
    pub(crate) fn stacks<L: Copy + Ord + Hash>(
        &self,
        domain: DomainId,
        label: impl Fn(&Share) -> L,
    ) -> Vec<Group<(CallId, L)>> {
        let (first, shares) = (first_alike(&self.grouping.nodes), self.shares(domain));
        let keyed = shares.map(|(node, share)| ((first[node.index()], label(&share)), share));
        let mut groups = group::by_key(keyed);
        groups.order_by_key(|group| (group.key.0.index(), group.key.1));
        groups
    }

    /// For each symbol, the sums of all that passes through it. Recursion counts once.
    pub(crate) fn totals(&self, domain: DomainId) -> Vec<Sums> {
        let Grouping { symbols, nodes, .. } = &self.grouping;
        // PERF: sums are large and nodes are many, so only those where shares end have any.
        let own = group::by_key(self.shares(domain));
        let mut position = vec![u32::MAX; nodes.len()];
        (0..)
            .zip(&own)
            .for_each(|(at, group)| position[group.key.index()] = at);
        let (mut first_child, mut next_sibling) = (vec![0_u32; nodes.len()], vec![0; nodes.len()]);
        for (at, node) in nodes.iter().enumerate().skip(1).rev() {
            if position[at] != u32::MAX || first_child[at] != 0 {
                next_sibling[at] = replace(&mut first_child[node.parent.index()], at as u32);
            }
        }
        // Only a symbol's outermost nodes count, so the walk notes which symbols are open.
        let mut totals = vec![Sums::default(); symbols.len()];
        let mut open = vec![false; symbols.len()];
        let (mut path, mut next) = (vec![(0, Sums::default(), false)], first_child[0] as usize);
        loop {
            while next != 0 {
                let sums = own.get(position[next] as usize).map(|it| it.sums);
                let is_outermost = !replace(&mut open[nodes[next].symbol.index()], true);
                path.push((next, sums.unwrap_or_default(), is_outermost));
                next = first_child[next] as usize;
            }
            let (Some((at, sums, is_outermost)), Some(parent)) = (path.pop(), path.last_mut())
            else {
                break;
            };
            parent.1 += sums;
            if is_outermost {
                totals[nodes[at].symbol.index()] += sums;
                open[nodes[at].symbol.index()] = false;
            }
            next = next_sibling[at] as usize;
        }
        totals
    }
}

/// For each node, the first node that is shown with the same frames.
pub(super) fn first_alike(nodes: &[Call]) -> Vec<CallId> {
    let mut seen = FxHashMap::default();
    let mut first = vec![CallId::ROOT];
    for (id, node) in (0..).map(CallId).zip(nodes).skip(1) {
        let key = (first[node.parent.index()], node.symbol);
        first.push(*seen.entry(key).or_insert(id));
    }
    first
}

/// `wanted` and `unwanted` say which symbols the view's two filters match.
fn filter(nodes: &[Call], view: &View, wanted: &[bool], unwanted: &[bool]) -> Vec<bool> {
    if view.only.is_empty() && view.without.is_empty() {
        return Vec::new();
    }
    let passes_through = |matching: &[bool]| {
        let mut passes = vec![false; nodes.len()];
        for (at, node) in nodes.iter().enumerate().skip(1) {
            passes[at] = passes[node.parent.index()] || matching[node.symbol.index()];
        }
        passes
    };
    let both = std::iter::zip(passes_through(wanted), passes_through(unwanted));
    both.map(|(wanted, unwanted)| (wanted || view.only.is_empty()) && !unwanted)
        .collect()
}
