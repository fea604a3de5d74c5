//! The changes of each domain, and of each site, scope or thread in it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Pair;
use super::change::{Amounts, Change, Changes, METRICS};
use crate::profile::names::{Symbol, SymbolId};
use crate::query::figures::Metric;
use crate::query::shares;
use crate::query::view::By;

#[derive(Debug, Serialize)]
pub(crate) struct DomainChanges<'a> {
    pub name: &'a str,
    /// Of the whole domain, whatever the filters.
    #[serde(flatten)]
    pub totals: Changes,
    /// Those in which anything changed, by the change of their share of the peak.
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    /// Of the function, scope or thread.
    pub name: String,
    pub file: Option<String>,
    /// Several, where a function's lines could not be matched one by one.
    pub old_lines: Vec<u32>,
    pub new_lines: Vec<u32>,
    #[serde(flatten)]
    pub changes: Changes,
}

/// The lines of one function in one profile, in order.
type Lines<'a> = Vec<(&'a Symbol, Amounts)>;

pub(crate) fn table<'a>(pair: &Pair<'a>) -> Vec<DomainChanges<'a>> {
    let changes = |&name| DomainChanges {
        name,
        totals: totals(pair, name),
        rows: rows(pair, name),
    };
    pair.domains.iter().map(changes).collect()
}

/// Totals are exact in every mode, but for the bound on a peak on several threads.
fn totals(pair: &Pair<'_>, domain: &str) -> Changes {
    Changes::from_fn(|metric| {
        let [old, new] = pair.sides.each_ref().map(|side| {
            let Some((_, it)) = side.domain(domain) else {
                return Some((0, 0));
            };
            Some(match metric {
                _ if metric.is_held() && it.frees_unseen.is_some() => return None,
                Metric::Peak => (it.peak_bytes, it.peak_error_bytes),
                Metric::Live => (it.live_bytes, 0),
                Metric::Allocated => (it.allocated_bytes, 0),
                Metric::Allocations => (it.allocations, 0),
            })
        });
        let ((old, old_bound), (new, new_bound)) = old.zip(new)?;
        Some(Change::new(old, new, old_bound.saturating_add(new_bound)))
    })
}

fn rows(pair: &Pair<'_>, domain: &str) -> Vec<Row> {
    let mut present = METRICS.to_vec();
    present.retain(|&metric| pair.absent(domain, metric).is_none());
    let is_same_build = pair.is_same_build();
    // A line that no sample hit would shift all the others.
    let is_exact = (pair.bases(domain, Metric::Allocated).iter()).all(|it| it.error(1).is_none());
    let mut rows = Vec::new();
    let mut add = |old: &[_], new: &[_]| rows.extend(row(old, new, &present));
    for [old, new] in by_function(pair, domain).into_values() {
        if is_same_build {
            let mut lines: BTreeMap<_, [Lines<'_>; 2]> = BTreeMap::new();
            for (side, all) in [old, new].into_iter().enumerate() {
                for line in all {
                    lines.entry((&line.0.file, line.0.line)).or_default()[side].push(line);
                }
            }
            lines.values().for_each(|[old, new]| add(old, new));
        } else if is_exact && old.len() == new.len() {
            (old.chunks(1).zip(new.chunks(1))).for_each(|(old, new)| add(old, new));
        } else {
            add(&old, &new);
        }
    }
    rows.sort_by_key(|row| Reverse(METRICS.map(|it| row.changes.get(it).map(|it| it.size()))));
    rows
}

fn by_function<'p>(pair: &'p Pair<'_>, domain: &str) -> BTreeMap<&'p str, [Lines<'p>; 2]> {
    let mut sums: [FxHashMap<SymbolId, Amounts>; 2] = Default::default();
    let mut symbols = Vec::new();
    pair.for_each(domain, |side, node, amounts| {
        let selection = &pair.sides[side].selection;
        symbols.clear();
        if pair.view.by == By::Scope {
            // A scope includes its children, and one inside itself counts once.
            symbols.extend(shares::frames(selection, node));
            symbols.sort_unstable();
            symbols.dedup();
        } else {
            symbols.push(selection.nodes[node.index()].location);
        }
        for &symbol in &symbols {
            *sums[side].entry(symbol).or_default() += amounts;
        }
    });
    let mut functions: BTreeMap<&str, [Lines<'_>; 2]> = BTreeMap::new();
    for (side, sums) in sums.into_iter().enumerate() {
        for (symbol, amounts) in sums {
            let symbol = &pair.sides[side].selection.symbols[symbol.index()];
            functions.entry(&symbol.function).or_default()[side].push((symbol, amounts));
        }
    }
    for lines in functions.values_mut().flatten() {
        lines.sort_by_key(|&(symbol, _)| symbol);
    }
    functions
}

/// Absent if nothing changed.
fn row(old: &[(&Symbol, Amounts)], new: &[(&Symbol, Amounts)], present: &[Metric]) -> Option<Row> {
    let [before, after] = [old, new].map(|lines| {
        let mut sum = Amounts::default();
        lines.iter().for_each(|&(_, amounts)| sum += amounts);
        sum
    });
    let change = |metric| Change::between(before.get(metric), after.get(metric));
    if present.iter().all(|&metric| change(metric).change == 0) {
        return None;
    }
    let (symbol, _) = new.first().or(old.first())?;
    let [old_lines, new_lines] =
        [old, new].map(|it| it.iter().filter_map(|it| it.0.line).collect());
    Some(Row {
        name: symbol.function.clone(),
        file: symbol.file.clone(),
        old_lines,
        new_lines,
        changes: Changes::from_fn(|metric| present.contains(&metric).then(|| change(metric))),
    })
}
