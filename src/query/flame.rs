//! The one way to grow a weighted tree: for flamegraphs, differences and folded output.
//!
//! PERF: the tree grows from its roots, widest frame first, and equal calls are merged only as
//! they are reached. A picture of a few thousand frames never touches the other millions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use memprof_runtime::raw::DomainId;

use super::figures::{Amount, Basis, Metric, total};
use super::selection::Selection;
use super::view::{View, unavailable};
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Symbol, SymbolId};
use crate::profile::{Error, Profile};

/// What a frame adds up.
pub(crate) trait Weight: Copy + Default + AddAssign {
    fn width(&self) -> u64;
}

impl Weight for Amount {
    fn width(&self) -> u64 {
        self.value
    }
}

pub(crate) struct Flame<'a, W = Amount> {
    pub metric: Metric,
    symbols: Cow<'a, [Symbol]>,
    /// A parent comes before its children.
    pub frames: Vec<Frame<W>>,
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

#[derive(Default)]
pub(crate) struct Frame<W = Amount> {
    /// Absent for a root.
    symbol: Option<SymbolId>,
    /// A position in [`Flame::roots`].
    pub root: usize,
    pub depth: usize,
    /// With its children.
    pub weight: W,
    /// Positions in [`Flame::frames`], widest first.
    children: Vec<usize>,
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

/// A node that a frame stands for, and the weight that it brings.
type Part<W> = (usize, W);

/// The frames that wait for their turn, by share of the domain, parent and symbol. The last is
/// the widest: the bits of a share order like the share itself.
type Waiting<W> = BTreeMap<(u64, Reverse<usize>, Reverse<SymbolId>), Vec<Part<W>>>;

impl<'a> Flame<'a> {
    pub(crate) fn new(profile: &'a Profile, view: &View, pruning: &Pruning) -> Result<Self, Error> {
        Self::of(&Selection::new(profile, view), view, pruning)
    }

    /// `view` gives the metric, the domains and the direction, and `selection` all else.
    pub(crate) fn of(
        selection: &Selection<'a>,
        view: &View,
        pruning: &Pruning,
    ) -> Result<Self, Error> {
        let recording = selection.recording();
        let (metric, domains) = (view.shown_metric(), view.domains(recording)?);
        let weights = Vec::from_iter(domains.iter().map(|&domain| {
            let shares = selection.shares(domain);
            let weights = shares.map(|(node, share)| (node, share.sums.amount(metric)));
            Vec::from_iter(weights.filter(|it| it.1.value > 0))
        }));
        let weighted = weights.iter().flatten().map(|it| it.0);
        let (nodes, positions) = leading_to(&selection.grouping.nodes, weighted);
        let domains = domains.into_iter().zip(weights).map(|(domain, weights)| {
            let mut ends = vec![Amount::default(); nodes.len()];
            for (node, weight) in weights {
                ends[positions[node.index()] as usize] += weight;
            }
            let root = Root {
                domain,
                symbol: Symbol::marker(&recording.domains[domain.index()].name),
                basis: selection.basis(domain, metric),
            };
            (root, ends)
        });
        let symbols = selection.grouping.symbols.clone();
        Self::grow(symbols, &nodes, domains, view, pruning)
    }

    /// A bound on the standard error of a frame's weight, if that is an estimate.
    pub(crate) fn error(&self, frame: &Frame) -> Option<u64> {
        (self.roots[frame.root].basis).error_of(self.metric, frame.weight)
    }
}

impl<'a, W: Weight> Flame<'a, W> {
    /// Each domain comes with the weight that ends at each of the nodes.
    pub(super) fn grow(
        symbols: Cow<'a, [Symbol]>,
        nodes: &[Call],
        domains: impl Iterator<Item = (Root, Vec<W>)>,
        view: &View,
        pruning: &Pruning,
    ) -> Result<Self, Error> {
        let mut flame = Self {
            metric: view.shown_metric(),
            symbols,
            frames: Vec::new(),
            roots: Vec::new(),
            absent: Vec::new(),
            pruned: false,
        };
        let (mut links, mut waiting) = (Vec::new(), Waiting::new());
        for (root, ends) in domains {
            if let Basis::Absent(why) = root.basis {
                flame.absent.push(why);
                flame.absent.dedup();
            } else if let Some(it) = Links::new(nodes, ends, view.inverted) {
                flame.frames.push(Frame {
                    root: flame.roots.len(),
                    weight: it.below[0],
                    ..Frame::default()
                });
                flame.roots.push(root);
                flame.offer(nodes, it.children(0).collect(), pruning, &mut waiting);
                links.push(it);
            }
        }
        if flame.roots.is_empty() && !flame.absent.is_empty() {
            return Err(unavailable(flame.absent.join("; ")));
        } else if flame.total() == u64::MAX {
            return Err(unavailable("the figures are too large to add up"));
        }
        let mut spent = 0;
        while let Some(((_, Reverse(parent), Reverse(symbol)), parts)) = waiting.pop_last() {
            spent += (pruning.cost)(&flame.symbols[symbol.index()]);
            if spent > pruning.budget {
                flame.pruned = true;
                break;
            }
            let (at, Frame { root, depth, .. }) = (flame.frames.len(), &flame.frames[parent]);
            let (root, depth) = (*root, depth + 1);
            flame.frames[parent].children.push(at);
            flame.frames.push(Frame {
                symbol: Some(symbol),
                root,
                depth,
                weight: sum(&parts),
                children: Vec::new(),
            });
            let parts = parts.into_iter();
            let next = if view.inverted {
                let callers = parts.map(|(node, weight)| (nodes[node].parent.index(), weight));
                callers.filter(|it| it.0 != CallId::ROOT.index()).collect()
            } else {
                parts.flat_map(|it| links[root].children(it.0)).collect()
            };
            flame.offer(nodes, next, pruning, &mut waiting);
        }
        Ok(flame)
    }

    /// Merges `parts` by symbol into candidates for the children of the newest frame.
    fn offer(
        &mut self,
        nodes: &[Call],
        mut parts: Vec<Part<W>>,
        pruning: &Pruning,
        waiting: &mut Waiting<W>,
    ) {
        let (parent, symbol) = (self.frames.len() - 1, |it: &Part<W>| nodes[it.0].symbol);
        let Frame { root, depth, .. } = self.frames[parent];
        parts.sort_unstable_by_key(symbol);
        for parts in parts.chunk_by(|a, b| symbol(a) == symbol(b)) {
            let share = sum(parts).width() as f64 / self.frames[root].weight.width() as f64;
            if share < pruning.min_share || depth >= pruning.max_depth {
                self.pruned = true;
            } else {
                let turn = (share.to_bits(), Reverse(parent), Reverse(symbol(&parts[0])));
                waiting.insert(turn, parts.to_vec());
            }
        }
    }

    pub(crate) fn symbol(&self, frame: &Frame<W>) -> &Symbol {
        let root = &self.roots[frame.root].symbol;
        frame.symbol.map_or(root, |id| &self.symbols[id.index()])
    }

    /// A frame's width without its children.
    pub(crate) fn own_width(&self, frame: &Frame<W>) -> u64 {
        let children = frame.children.iter().map(|&at| &self.frames[at].weight);
        (frame.weight.width()).saturating_sub(total(children.map(W::width)))
    }

    /// The sum of the domains' widths.
    pub(crate) fn total(&self) -> u64 {
        let roots = &self.frames[..self.roots.len()];
        total(roots.iter().map(|root| root.weight.width()))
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

/// The nodes on the way to any of `ends`, and the position among them of each of those.
///
/// PERF: few of a profile's nodes are left by a fold, or hold anything at one moment.
fn leading_to(all: &[Call], ends: impl Iterator<Item = CallId>) -> (Vec<Call>, Vec<u32>) {
    let (mut nodes, mut positions) = (vec![all[0]], vec![0; all.len()]);
    let mut way = Vec::new();
    for mut node in ends {
        while node != CallId::ROOT && positions[node.index()] == 0 {
            way.push(node.index());
            node = all[node.index()].parent;
        }
        while let Some(at) = way.pop() {
            let parent = CallId(positions[all[at].parent.index()]);
            positions[at] = nodes.len() as u32;
            nodes.push(Call { parent, ..all[at] });
        }
    }
    (nodes, positions)
}

fn sum<W: Weight>(parts: &[Part<W>]) -> W {
    let mut sum = W::default();
    parts.iter().for_each(|&(_, weight)| sum += weight);
    sum
}

/// The nodes at or below which a domain has weight. In an inverted view, all hang from the root.
struct Links<W> {
    /// The weight of each node with all below it.
    below: Vec<W>,
    first_child: Vec<u32>,
    next_sibling: Vec<u32>,
}

impl<W: Weight> Links<W> {
    /// Absent if there is no weight.
    fn new(nodes: &[Call], mut below: Vec<W>, inverted: bool) -> Option<Self> {
        let (mut first_child, mut next_sibling) = (vec![0; nodes.len()], vec![0; nodes.len()]);
        for (at, node) in nodes.iter().enumerate().skip(1).rev() {
            let (weight, parent) = (below[at], if inverted { 0 } else { node.parent.index() });
            if weight.width() > 0 {
                below[parent] += weight;
                next_sibling[at] = std::mem::replace(&mut first_child[parent], at as u32);
            }
        }
        (below[0].width() > 0).then_some(Self {
            below,
            first_child,
            next_sibling,
        })
    }

    fn children(&self, node: usize) -> impl Iterator<Item = Part<W>> {
        let next = |&child: &u32| Some(self.next_sibling[child as usize]);
        let children = std::iter::successors(Some(self.first_child[node]), next);
        (children.take_while(|&it| it != 0)).map(|it| (it as usize, self.below[it as usize]))
    }
}
