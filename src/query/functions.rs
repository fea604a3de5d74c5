//! What each function allocated itself, and with all that it called.

use std::cmp::Reverse;

use memprof_runtime::raw::DomainId;
use rustc_hash::FxHashMap;

use super::figures::{Figures, Sums};
use super::grouping::By;
use super::selection::Selection;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol, SymbolId};

pub(crate) struct FunctionRow {
    /// It has no line.
    pub symbol: Symbol,
    /// What it allocated itself or through the standard library.
    pub own: Figures,
    /// With all that it called. Recursion counts once.
    pub total: Figures,
}

/// The stacks with the lines of each function merged.
pub(crate) struct Functions<'a>(Selection<'a>);

impl<'a> Functions<'a> {
    pub(crate) fn new(profile: &'a Profile) -> Self {
        let mut selection = Selection::all(profile, By::Stack);
        let symbols = &profile.calls().symbols;
        let mut seen = FxHashMap::default();
        let ids = (0..).map(SymbolId).zip(symbols);
        let first = Vec::from_iter(ids.map(|(id, it)| *seen.entry(&it.function).or_insert(id)));
        let nodes = selection.grouping.nodes.to_mut();
        for at in 1..nodes.len() {
            let (parent, symbol) = (nodes[at].parent.index(), first[nodes[at].symbol.index()]);
            let is_for_caller = parent > 0 && symbols[symbol.index()].origin == Origin::Std;
            nodes[at].symbol = symbol;
            nodes[at].location = match is_for_caller {
                true => nodes[parent].location,
                false => symbol,
            };
        }
        Self(selection)
    }

    /// The functions that a domain's blocks passed through, by their total of allocated bytes.
    pub(crate) fn table(&self, domain: DomainId) -> Vec<FunctionRow> {
        let Self(selection) = self;
        let (totals, figures) = (selection.totals(domain), selection.figures(domain));
        let mut own = vec![Sums::default(); totals.len()];
        for group in selection.rows(domain) {
            own[group.key.index()] = group.sums;
        }
        let all = (0..).map(SymbolId).zip(totals);
        let used = all.filter(|(_, total)| !total.is_empty());
        let mut rows = Vec::from_iter(used.map(|(id, total)| FunctionRow {
            symbol: Symbol {
                line: None,
                ..selection.symbol(id).clone()
            },
            own: figures(own[id.index()]),
            total: figures(total),
        }));
        rows.order_by_key(|row| Reverse(row.total.allocated_bytes));
        rows
    }
}
