//! The stacks of both profiles as one tree, for a differential flamegraph.
//!
//! Frames are matched by function, without lines. Each stack is as wide as the larger of its two
//! figures, so that what went away is as visible as what came.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use memprof_runtime::raw::DomainId;
use rustc_hash::FxHashMap;

use super::Pair;
use super::change::{Amount, Change};
use crate::profile::Error;
use crate::profile::names::{Symbol, SymbolId};
use crate::query::figures::{Basis, Metric};
use crate::query::flame::{Flame, Frame, Pruning, Root};
use crate::query::view::unavailable;

pub(crate) struct Differential {
    pub flame: Flame<'static>,
    /// One for each frame.
    pub changes: Vec<Change>,
}

/// The calls of both profiles. Node 0 is the root, and a parent comes before its children.
struct Union {
    symbols: Vec<Symbol>,
    nodes: Vec<Node>,
    /// For each side, where each node of its selection went.
    places: [Vec<usize>; 2],
}

#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    symbol: SymbolId,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    sides: [Amount; 2],
    width: u64,
}

/// A node that a frame stands for, and what it brings.
type Part = (usize, Weight);

pub(crate) fn build(pair: &Pair<'_>, pruning: &Pruning) -> Result<Differential, Error> {
    let metric = pair.view.metric.unwrap_or(Metric::Peak);
    let union = Union::new(pair);
    let mut growth = Growth {
        union: &union,
        pruning,
        frames: Vec::new(),
        changes: Vec::new(),
        children: Vec::new(),
        offers: Vec::new(),
        waiting: BinaryHeap::new(),
        pruned: false,
    };
    let (mut roots, mut absent) = (Vec::new(), Vec::new());
    for (id, &domain) in (0..).map(DomainId).zip(&pair.domains) {
        if let Some(why) = pair.absent(domain, metric) {
            absent.push(why);
        } else if growth.plant(union.ends(pair, domain, metric), pair.view.inverted) {
            roots.push(Root {
                domain: id,
                symbol: Symbol::marker(domain),
                basis: Basis::Exact,
            });
        }
    }
    if roots.is_empty() && !absent.is_empty() {
        return Err(unavailable(absent.join("; ")));
    }
    growth.grow();
    let flame = Flame {
        metric,
        symbols: Cow::Owned(union.symbols.clone()),
        frames: growth.frames,
        roots,
        absent,
        pruned: growth.pruned,
    };
    if flame.total() == u64::MAX {
        return Err(unavailable("the figures are too large to add up"));
    }
    let changes = growth.changes;
    Ok(Differential { flame, changes })
}

impl Union {
    fn new(pair: &Pair<'_>) -> Self {
        let root = Node {
            parent: 0,
            symbol: SymbolId(0),
        };
        let (mut symbols, mut nodes) = (Vec::new(), vec![root]);
        let (mut by_name, mut by_call) = (FxHashMap::default(), FxHashMap::default());
        let places = pair.sides.each_ref().map(|side| {
            let ids = side.selection.symbols.iter().map(|symbol| {
                *by_name.entry(&symbol.function).or_insert_with(|| {
                    symbols.push(Symbol {
                        line: None,
                        ..symbol.clone()
                    });
                    SymbolId(symbols.len() as u32 - 1)
                })
            });
            let ids: Vec<_> = ids.collect();
            let mut places = vec![0];
            for call in side.selection.nodes.iter().skip(1) {
                let (parent, symbol) = (places[call.parent.index()], ids[call.symbol.index()]);
                places.push(*by_call.entry((parent, symbol)).or_insert_with(|| {
                    nodes.push(Node { parent, symbol });
                    nodes.len() - 1
                }));
            }
            places
        });
        Self {
            symbols,
            nodes,
            places,
        }
    }

    /// For each node, the weight of the stacks that end there.
    fn ends(&self, pair: &Pair<'_>, domain: &str, metric: Metric) -> Vec<Weight> {
        let mut ends = vec![Weight::default(); self.nodes.len()];
        pair.for_each(domain, |side, node, amounts| {
            let end = &mut ends[self.places[side][node.index()]];
            end.sides[side] += amounts.get(metric);
            end.width = end.width.max(end.sides[side].value);
        });
        ends
    }
}

impl Weight {
    fn add(&mut self, other: Self) {
        self.sides[0] += other.sides[0];
        self.sides[1] += other.sides[1];
        self.width = self.width.saturating_add(other.width);
    }

    fn sum(parts: &[Part]) -> Self {
        let mut sum = Self::default();
        parts.iter().for_each(|&(_, weight)| sum.add(weight));
        sum
    }
}

/// Makes frames, widest first, until the pruning's budget is spent.
struct Growth<'a> {
    union: &'a Union,
    pruning: &'a Pruning,
    frames: Vec<Frame>,
    changes: Vec<Change>,
    /// For each root, the children of each node. Absent if frames lead to callers instead.
    children: Vec<Option<FxHashMap<usize, Vec<Part>>>>,
    /// The parent frame, the symbol and the parts of each frame that could be made.
    offers: Vec<(usize, SymbolId, Vec<Part>)>,
    /// Positions in `offers`, by the bits of their share of the domain.
    waiting: BinaryHeap<(u64, Reverse<usize>)>,
    pruned: bool,
}

impl Growth<'_> {
    /// Adds a root frame, unless the domain has nothing to show.
    fn plant(&mut self, mut weights: Vec<Weight>, inverted: bool) -> bool {
        let mut children: FxHashMap<usize, Vec<Part>> = FxHashMap::default();
        for at in (1..weights.len()).rev() {
            let weight = weights[at];
            if weight.width > 0 {
                let parent = if inverted {
                    0
                } else {
                    self.union.nodes[at].parent
                };
                weights[parent].add(weight);
                children.entry(parent).or_default().push((at, weight));
            }
        }
        let Some(outermost) = children.remove(&0) else {
            return false;
        };
        let root = self.add(None, self.frames.len(), 0, weights[0]);
        self.children.push((!inverted).then_some(children));
        self.offer(root, outermost);
        true
    }

    fn add(&mut self, symbol: Option<SymbolId>, root: usize, depth: usize, it: Weight) -> usize {
        self.changes.push(Change::between(it.sides[0], it.sides[1]));
        self.frames.push(Frame {
            symbol,
            root,
            depth,
            weight: it.width,
            variance: 0,
            children: Vec::new(),
        });
        self.frames.len() - 1
    }

    fn offer(&mut self, parent: usize, parts: Vec<Part>) {
        let mut by_symbol: BTreeMap<SymbolId, Vec<Part>> = BTreeMap::new();
        for part in parts {
            let symbol = self.union.nodes[part.0].symbol;
            by_symbol.entry(symbol).or_default().push(part);
        }
        let Frame { root, depth, .. } = self.frames[parent];
        for (symbol, parts) in by_symbol {
            let share = Weight::sum(&parts).width as f64 / self.frames[root].weight as f64;
            if share < self.pruning.min_share || depth >= self.pruning.max_depth {
                self.pruned = true;
            } else {
                let offer = Reverse(self.offers.len());
                self.waiting.push((share.to_bits(), offer));
                self.offers.push((parent, symbol, parts));
            }
        }
    }

    fn grow(&mut self) {
        let mut budget = self.pruning.budget;
        while let Some((_, Reverse(offer))) = self.waiting.pop() {
            let (parent, symbol, parts) = &mut self.offers[offer];
            let (parent, symbol, parts) = (*parent, *symbol, std::mem::take(parts));
            let cost = (self.pruning.cost)(&self.union.symbols[symbol.index()]);
            let Some(left) = budget.checked_sub(cost) else {
                self.pruned = true;
                return;
            };
            budget = left;
            let Frame { root, depth, .. } = self.frames[parent];
            let at = self.add(Some(symbol), root, depth + 1, Weight::sum(&parts));
            self.frames[parent].children.push(at);
            let next = match &mut self.children[root] {
                Some(children) => (parts.iter())
                    .flat_map(|(node, _)| children.remove(node).unwrap_or_default())
                    .collect(),
                None => (parts.iter())
                    .map(|&(node, weight)| (self.union.nodes[node].parent, weight))
                    .filter(|&(caller, _)| caller != 0)
                    .collect(),
            };
            self.offer(at, next);
        }
    }
}
