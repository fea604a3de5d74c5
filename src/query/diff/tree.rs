//! The stacks of both profiles as one tree, for a differential flamegraph.
//!
//! Frames are matched by function, without lines. Each stack is as wide as the larger of its two
//! figures, so that what went away is as visible as what came.

use std::ops::AddAssign;

use memprof_runtime::raw::DomainId;
use rustc_hash::FxHashMap;

use super::Pair;
use super::change::Change;
use crate::profile::Error;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Symbol, SymbolId};
use crate::query::figures::{Amount, Basis};
use crate::query::flame::{Flame, Pruning, Root, Weight};
use crate::query::selection::first_alike;

/// The weight of a frame in the old profile and in the new one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Both {
    sides: [Amount; 2],
    width: u64,
}

impl AddAssign for Both {
    fn add_assign(&mut self, other: Self) {
        self.sides[0] += other.sides[0];
        self.sides[1] += other.sides[1];
        self.width = self.width.saturating_add(other.width);
    }
}

impl Weight for Both {
    fn width(&self) -> u64 {
        self.width
    }
}

/// The tree, and the change at each of its frames.
pub(crate) fn build(
    pair: &Pair<'_>,
    pruning: &Pruning,
) -> Result<(Flame<'static, Both>, Vec<Change>), Error> {
    let (symbols, nodes, offsets) = union(pair);
    let (metric, first) = (pair.view.shown_metric(), first_alike(&nodes));
    let domains = (0..).map(DomainId).zip(&pair.domains).map(|(id, &name)| {
        let mut ends = vec![Both::default(); nodes.len()];
        for (at, side, domain) in pair.having(name) {
            for (node, share) in side.shares(domain) {
                let end = &mut ends[first[offsets[at] + node.index()].index()];
                end.sides[at] += share.sums.amount(metric);
                end.width = end.width.max(end.sides[at].value);
            }
        }
        let root = Root {
            domain: id,
            symbol: Symbol::marker(name),
            basis: (pair.absent(name, metric)).map_or(Basis::Exact, Basis::Absent),
        };
        (root, ends)
    });
    let flame = Flame::grow(symbols.into(), &nodes, domains, &pair.view, pruning)?;
    let bases = flame
        .roots
        .iter()
        .map(|it| pair.bases(&it.symbol.function, metric));
    let bases: Vec<_> = bases.collect();
    let changes = flame.frames.iter();
    let changes = changes.map(|it| Change::between(it.weight.sides, &bases[it.root], metric));
    let changes = changes.collect();
    Ok((flame, changes))
}

/// A symbol for each function, the nodes of both sides under one root, and where each side's start.
fn union(pair: &Pair<'_>) -> (Vec<Symbol>, Vec<Call>, [usize; 2]) {
    let (mut symbols, mut nodes, mut by_name) = (Vec::new(), Vec::new(), FxHashMap::default());
    let offsets = pair.sides.each_ref().map(|side| {
        let ids = side.grouping.symbols.iter().map(|symbol| {
            *by_name.entry(&symbol.function).or_insert_with(|| {
                symbols.push(Symbol {
                    line: None,
                    ..symbol.clone()
                });
                SymbolId(symbols.len() as u32 - 1)
            })
        });
        let (ids, offset) = (Vec::from_iter(ids), nodes.len());
        nodes.extend(side.grouping.nodes.iter().map(|call| Call {
            parent: match call.parent {
                CallId::ROOT => CallId::ROOT,
                parent => CallId(parent.0 + offset as u32),
            },
            symbol: ids[call.symbol.index()],
            ..*call
        }));
        offset
    });
    (symbols, nodes, offsets)
}
