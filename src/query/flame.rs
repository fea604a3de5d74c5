//! The weighted tree behind flamegraphs and folded output.
//!
//! PERF: the tree grows from its roots, widest frame first, and equal calls are merged only as
//! they are reached. A picture of a few thousand frames never touches the other millions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use memprof_runtime::raw::DomainId;

use super::figures::{Basis, Metric, total};
use super::selection::Selection;
use super::view::{By, View, unavailable};
use super::weights::{self, Part, Weights};
use crate::profile::names::{Symbol, SymbolId};
use crate::profile::{Error, Profile};

pub(crate) struct Flame<'a> {
    pub metric: Metric,
    pub(super) symbols: Cow<'a, [Symbol]>,
    /// A parent comes before its children.
    pub frames: Vec<Frame>,
    /// The domains that have something to show. Each is the frame at the same position.
    pub roots: Vec<Root>,
    /// Why other domains are left out.
    pub absent: Vec<String>,
    /// Whether slivers were merged into their parents.
    pub pruned: bool,
}

pub(crate) struct Root {
    pub domain: DomainId,
    /// The domain's name.
    pub symbol: Symbol,
    pub basis: Basis,
}

pub(crate) struct Frame {
    /// Absent for a root.
    pub(super) symbol: Option<SymbolId>,
    /// A position in [`Flame::roots`].
    pub root: usize,
    pub depth: usize,
    /// With its children.
    pub weight: u64,
    /// Of the weight, if that is an estimated count.
    pub variance: u64,
    /// Positions in [`Flame::frames`], widest first.
    pub children: Vec<usize>,
}

/// Which frames are slivers, to be merged into their parents.
pub(crate) struct Pruning {
    /// The narrowest frame, as a share of its domain.
    pub min_share: f64,
    pub max_depth: usize,
    /// The most that all frames may cost together.
    pub budget: usize,
    pub cost: fn(&Symbol) -> usize,
}

impl Pruning {
    pub(crate) const NONE: Self = Self {
        min_share: 0.0,
        max_depth: usize::MAX,
        budget: usize::MAX,
        cost: |_| 0,
    };
}

/// A frame that is waiting for its turn. The widest compares as the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The bits of its share of the domain, which order like the share itself.
    share: u64,
    parent: Reverse<usize>,
    symbol: Reverse<SymbolId>,
    weight: u64,
    parts: Vec<Part>,
}

impl<'a> Flame<'a> {
    pub(crate) fn new(profile: &'a Profile, view: &View, pruning: &Pruning) -> Result<Self, Error> {
        let metric = view.metric.unwrap_or(Metric::Peak);
        let domains = view.domains(&profile.recording)?;
        let selection = Selection::new(profile, view);
        let mut flame = Self {
            metric,
            symbols: Cow::default(),
            frames: Vec::new(),
            roots: Vec::new(),
            absent: Vec::new(),
            pruned: false,
        };
        let (mut weights, mut waiting) = (Vec::new(), BinaryHeap::new());
        for &domain in &domains {
            let basis = match Basis::of(&profile.recording, domain, metric) {
                _ if view.by != By::Stack && !metric.is_held() => Basis::Exact,
                Basis::Absent(why) => {
                    flame.absent.push(why);
                    continue;
                }
                basis => basis,
            };
            let ends = weights::ends(profile, &selection, view, domain, metric);
            let (root, weight) = (flame.roots.len(), total(ends.iter().map(|end| end.weight)));
            if weight > 0 {
                let symbol = Symbol::marker(&profile.recording.domains[domain.index()].name);
                flame.roots.push(Root {
                    domain,
                    symbol,
                    basis,
                });
                flame.frames.push(Frame {
                    symbol: None,
                    root,
                    depth: 0,
                    weight,
                    variance: total(ends.iter().map(|end| end.variance)),
                    children: Vec::new(),
                });
                let (of_domain, outermost) = Weights::new(&selection, ends, view.inverted);
                weights.push(of_domain);
                flame.offer(root, outermost, pruning, &mut waiting);
            }
        }
        if flame.roots.is_empty() && !flame.absent.is_empty() {
            return Err(unavailable(flame.absent.join("; ")));
        }
        if flame.total() == u64::MAX {
            return Err(unavailable("the figures are too large to add up"));
        }
        flame.grow(&selection, &weights, pruning, waiting);
        flame.symbols = selection.symbols;
        Ok(flame)
    }

    fn grow(
        &mut self,
        selection: &Selection<'_>,
        weights: &[Weights],
        pruning: &Pruning,
        mut waiting: BinaryHeap<Candidate>,
    ) {
        let mut budget = pruning.budget;
        while let Some(Candidate {
            parent: Reverse(parent),
            symbol: Reverse(symbol),
            weight,
            parts,
            ..
        }) = waiting.pop()
        {
            let Some(left) = budget.checked_sub((pruning.cost)(&selection.symbols[symbol.index()]))
            else {
                self.pruned = true;
                return;
            };
            budget = left;
            let (at, root, depth) = (
                self.frames.len(),
                self.frames[parent].root,
                self.frames[parent].depth + 1,
            );
            self.frames[parent].children.push(at);
            self.frames.push(Frame {
                symbol: Some(symbol),
                root,
                depth,
                weight,
                variance: total(parts.iter().map(|part| part.variance)),
                children: Vec::new(),
            });
            self.offer(
                at,
                weights[root].next(selection, parts),
                pruning,
                &mut waiting,
            );
        }
    }

    /// Merges `parts` by symbol into candidates for the children of a frame.
    fn offer(
        &mut self,
        parent: usize,
        mut parts: Vec<Part>,
        pruning: &Pruning,
        waiting: &mut BinaryHeap<Candidate>,
    ) {
        let Frame { root, depth, .. } = self.frames[parent];
        parts.sort_unstable_by_key(|part| part.symbol);
        for parts in parts.chunk_by(|a, b| a.symbol == b.symbol) {
            let weight = total(parts.iter().map(|part| part.weight));
            let share = weight as f64 / self.frames[root].weight as f64;
            if share < pruning.min_share || depth >= pruning.max_depth {
                self.pruned = true;
                continue;
            }
            let (parent, symbol) = (Reverse(parent), Reverse(parts[0].symbol));
            waiting.push(Candidate {
                share: share.to_bits(),
                parent,
                symbol,
                weight,
                parts: parts.to_vec(),
            });
        }
    }

    pub(crate) fn symbol(&self, frame: &Frame) -> &Symbol {
        frame.symbol.map_or(&self.roots[frame.root].symbol, |id| {
            &self.symbols[id.index()]
        })
    }

    /// A bound on the standard error of a frame's weight, if that is an estimate.
    pub(crate) fn error(&self, frame: &Frame) -> Option<u64> {
        let basis = &self.roots[frame.root].basis;
        match self.metric {
            Metric::Allocations => basis.count_error(frame.variance),
            _ => basis.error(frame.weight),
        }
    }

    /// A frame's weight without its children.
    pub(crate) fn own_weight(&self, frame: &Frame) -> u64 {
        frame.weight.saturating_sub(total(
            frame.children.iter().map(|&at| self.frames[at].weight),
        ))
    }

    /// The sum over the domains.
    pub(crate) fn total(&self) -> u64 {
        total(
            self.frames[..self.roots.len()]
                .iter()
                .map(|root| root.weight),
        )
    }

    /// The positions of all frames, each before its children, and the narrowest child first.
    pub(crate) fn walk(&self) -> impl Iterator<Item = usize> {
        let mut pending: Vec<usize> = (0..self.roots.len()).collect();
        std::iter::from_fn(move || {
            let at = pending.pop()?;
            pending.extend(&self.frames[at].children);
            Some(at)
        })
    }
}
