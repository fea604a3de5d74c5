//! The rows of the page's table of functions, packed: a library has thousands.

use std::cmp::Reverse;

use super::symbols::{Named, Symbols};
use crate::base::order::Order;
use crate::query::figures::{Figures, METRICS};
use crate::query::functions::FunctionRow;

/// The page lists this many of a domain's functions by their total of each metric, and by their own.
const ROWS_PER_METRIC: usize = 1500;

/// A function, its own figures and its totals.
pub(super) type Row = (Named, Packed, Packed);

/// The figures in the order of [`METRICS`] and then, if any is an estimate, their errors.
type Packed = Vec<Option<u64>>;

/// The largest rows, and how many others there are.
pub(super) fn rows(all: &[FunctionRow], symbols: &mut Symbols) -> (Vec<Row>, usize) {
    let mut is_listed = vec![false; all.len()];
    let mut order = Vec::from_iter(0..all.len());
    let parts: [fn(&FunctionRow) -> &Figures; 2] = [|row| &row.own, |row| &row.total];
    for (part, metric) in parts.iter().flat_map(|part| METRICS.map(|it| (part, it))) {
        order.order_by_key(|&at| Reverse(part(&all[at]).get(metric)));
        for &at in order.iter().take(ROWS_PER_METRIC) {
            is_listed[at] |= part(&all[at]).get(metric) > Some(0);
        }
    }
    let listed = all.iter().zip(is_listed).filter(|it| it.1);
    let row = |it: &FunctionRow| (symbols.add(&it.symbol), packed(&it.own), packed(&it.total));
    let rows = Vec::from_iter(listed.map(|it| it.0).map(row));
    let unlisted = all.len() - rows.len();
    (rows, unlisted)
}

fn packed(figures: &Figures) -> Packed {
    let errors = (figures.standard_errors).map(|_| METRICS.map(|it| figures.error(it)));
    let values = METRICS.map(|it| figures.get(it));
    Vec::from_iter(values.into_iter().chain(errors.into_iter().flatten()))
}
