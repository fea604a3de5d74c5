//! The changes of each domain, and of each site, scope or thread in it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Pair;
use super::change::{Change, Changes};
use crate::base::order::Order;
use crate::profile::names::Symbol;
use crate::query::figures::{Amount, Basis, METRICS, Metric, Sums};
use crate::query::{domains, group};

/// What changed in one kind of memory, from `Diff::domains`.
#[derive(Debug, Serialize)]
pub struct DomainDiff<'a> {
    pub(crate) name: &'a str,
    /// Of the whole domain, whatever the filters.
    #[serde(flatten)]
    pub(crate) totals: Changes,
    /// Those in which anything changed, by the change of their share of the peak.
    pub(crate) rows: Vec<DiffRow>,
}

/// What changed at one site, or in one of whatever else the view groups by.
#[derive(Debug, Serialize)]
pub struct DiffRow {
    /// Of the function, scope or thread.
    pub(crate) name: String,
    pub(crate) file: Option<String>,
    /// Several, where a function's lines could not be matched one by one.
    pub(crate) old_lines: Vec<u32>,
    pub(crate) new_lines: Vec<u32>,
    #[serde(flatten)]
    pub(crate) changes: Changes,
}

/// One line in one profile.
type Line<'a> = (&'a Symbol, Sums);

impl DomainDiff<'_> {
    /// The rows in which a figure changed, largest first. Noise comes last, however large it is.
    pub(crate) fn ranked(&self, metric: Metric) -> Vec<(Change, &DiffRow)> {
        let rows = (self.rows.iter()).filter_map(|row| Some((row.changes.get(metric)?, row)));
        let mut rows = group::ranked(rows, |(change, _)| Some(change.size()));
        rows.order_by_key(|(change, _)| change.within_noise);
        rows
    }
}

pub(crate) fn table<'a>(pair: &Pair<'a>) -> Vec<DomainDiff<'a>> {
    let changes = |&name| DomainDiff {
        name,
        totals: totals(pair, name),
        rows: rows(pair, name),
    };
    pair.domains.iter().map(changes).collect()
}

/// Totals are exact in every mode, but for the bound on a peak on several threads.
fn totals(pair: &Pair<'_>, domain: &str) -> Changes {
    Changes::from_fn(|metric| {
        let mut sides = [Some((0, 0)); 2];
        for (at, side, id) in pair.having(domain) {
            sides[at] = domains::table(side.recording())[id.index()].bounded(metric);
        }
        let ((old, old_bound), (new, new_bound)) = sides[0].zip(sides[1])?;
        Some(Change::new(old, new, old_bound.saturating_add(new_bound)))
    })
}

fn rows(pair: &Pair<'_>, domain: &str) -> Vec<DiffRow> {
    let bases = METRICS.map(|metric| pair.bases(domain, metric));
    let is_same_build = pair.is_same_build();
    // A line that no sample hit would shift all the others.
    let is_exact = (pair.bases(domain, Metric::Allocated).iter()).all(|it| it.error(1).is_none());
    let mut rows = Vec::new();
    let mut add = |old: &[_], new: &[_]| rows.extend(row(old, new, &bases));
    for [old, new] in by_function(pair, domain).into_values() {
        if is_same_build {
            let mut lines: BTreeMap<_, [Vec<_>; 2]> = BTreeMap::new();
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
    rows.order_by_key(|row| Reverse(METRICS.map(|it| row.changes.get(it).map(|it| it.size()))));
    rows
}

/// Each function's lines on each side, in order.
fn by_function<'p>(pair: &'p Pair<'_>, domain: &str) -> BTreeMap<&'p str, [Vec<Line<'p>>; 2]> {
    let mut functions: BTreeMap<&str, [Vec<_>; 2]> = BTreeMap::new();
    for (at, side, id) in pair.having(domain) {
        for row in side.table(id) {
            let symbol = side.symbol(row.key);
            functions.entry(&symbol.function).or_default()[at].push((symbol, row.sums));
        }
    }
    for lines in functions.values_mut().flatten() {
        lines.order_by_key(|&(symbol, _)| symbol);
    }
    functions
}

/// Absent if nothing changed.
fn row(old: &[Line<'_>], new: &[Line<'_>], bases: &[[Basis; 2]; 4]) -> Option<DiffRow> {
    let change = |metric: Metric| {
        let sides = [old, new].map(|lines| {
            let mut sum = Amount::default();
            lines.iter().for_each(|line| sum += line.1.amount(metric));
            sum
        });
        let bases = &bases[metric as usize];
        (bases.iter().all(Basis::is_present)).then(|| Change::between(sides, bases, metric))
    };
    if METRICS
        .into_iter()
        .filter_map(change)
        .all(|it| it.change == 0)
    {
        return None;
    }
    let (symbol, _) = new.first().or(old.first())?;
    let [old_lines, new_lines] =
        [old, new].map(|it| it.iter().filter_map(|it| it.0.line).collect());
    Some(DiffRow {
        name: symbol.function.clone(),
        file: symbol.file.clone(),
        old_lines,
        new_lines,
        changes: Changes::from_fn(change),
    })
}
