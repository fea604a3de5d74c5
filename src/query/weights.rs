//! One domain's figure spread over the nodes of a selection, to be followed frame by frame.

use memprof_runtime::raw::DomainId;

use super::figures::{Basis, Metric, Sums, for_each_share};
use super::selection::Selection;
use super::view::{By, View};
use crate::profile::Profile;
use crate::profile::calls::CallId;
use crate::profile::names::SymbolId;

/// A node of the selection that a frame stands for, and the weight that it brings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    pub symbol: SymbolId,
    node: u32,
    pub weight: u64,
    /// Of the weight, if that is an estimated count.
    pub variance: u64,
}

/// One domain's weights on the selection's nodes.
pub(super) enum Weights {
    /// Frames are followed from callers to callees. Only nodes with weight are linked.
    Down {
        /// The weight and the variance of each node with all below it.
        below: Vec<(u64, u64)>,
        first_child: Vec<u32>,
        next_sibling: Vec<u32>,
    },
    /// Frames are followed from callees to callers.
    Up,
}

/// Where a domain's weight lies.
pub(super) fn ends(
    profile: &Profile,
    selection: &Selection<'_>,
    view: &View,
    domain: DomainId,
    metric: Metric,
) -> Vec<Part> {
    let mut ends = Vec::new();
    let mut add = |node: Option<CallId>, load| {
        ends.extend(node.map(|node| Part::at(selection, node.0, load)))
    };
    if view.by == By::Stack {
        let counts = match metric {
            Metric::Allocations => Basis::of(&profile.recording, domain, metric),
            _ => Basis::Exact,
        };
        for site in profile
            .recording
            .sites
            .iter()
            .filter(|site| site.place.domain == domain)
        {
            let weight = Sums::from(site).get(metric);
            if weight > 0 {
                add(
                    selection.node(&site.place),
                    (weight, counts.site_variance(site)),
                );
            }
        }
    } else {
        for_each_share(&profile.recording, domain, |share| {
            let weight = share.sums.get(metric);
            if weight > 0 {
                add(
                    selection.node_of_share(share.path, share.thread),
                    (weight, 0),
                );
            }
        });
    }
    ends
}

impl Part {
    fn at(selection: &Selection<'_>, node: u32, (weight, variance): (u64, u64)) -> Self {
        Self {
            symbol: selection.nodes[node as usize].symbol,
            node,
            weight,
            variance,
        }
    }
}

impl Weights {
    /// Also returns the parts next to the root.
    pub(super) fn new(
        selection: &Selection<'_>,
        ends: Vec<Part>,
        inverted: bool,
    ) -> (Self, Vec<Part>) {
        if inverted {
            return (Self::Up, ends);
        }
        let nodes = &selection.nodes[..];
        let mut below = vec![(0, 0); nodes.len()];
        let add = |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
        let (mut first_child, mut next_sibling) = (vec![0; nodes.len()], vec![0; nodes.len()]);
        for end in ends {
            below[end.node as usize] = add(below[end.node as usize], (end.weight, end.variance));
        }
        for at in (1..nodes.len()).rev() {
            if below[at].0 > 0 {
                let parent = nodes[at].parent.index();
                below[parent] = add(below[parent], below[at]);
                next_sibling[at] = std::mem::replace(&mut first_child[parent], at as u32);
            }
        }
        let weights = Self::Down {
            below,
            first_child,
            next_sibling,
        };
        let outermost = weights.next(selection, vec![Part::at(selection, CallId::ROOT.0, (0, 0))]);
        (weights, outermost)
    }

    /// The parts one frame further from the root.
    pub(super) fn next(&self, selection: &Selection<'_>, parts: Vec<Part>) -> Vec<Part> {
        let mut next = Vec::with_capacity(parts.len());
        for Part {
            node,
            weight,
            variance,
            ..
        } in parts
        {
            if let Self::Down {
                below,
                first_child,
                next_sibling,
            } = self
            {
                let mut child = first_child[node as usize];
                while child != CallId::ROOT.0 {
                    next.push(Part::at(selection, child, below[child as usize]));
                    child = next_sibling[child as usize];
                }
            } else if let caller = selection.nodes[node as usize].parent
                && caller != CallId::ROOT
            {
                next.push(Part::at(selection, caller.0, (weight, variance)));
            }
        }
        next
    }
}
