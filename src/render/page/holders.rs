//! The page's holder trees, and its tables of types and labels.

use serde::Serialize;

use super::symbols::{Named, Symbols};
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::names::Symbol;
use crate::query::breakdown::{self, BreakdownRow};
use crate::query::figures::Metric;
use crate::query::grouping::By;
use crate::query::holders::rows::{self, HolderRow, Table};
use crate::query::{domains, group, holders};

/// A tree has this many of the holders that retain most.
const HOLDERS: usize = 2000;
/// A table has this many of the types or labels that hold most.
const BREAKDOWN_ROWS: usize = 1000;

#[derive(Serialize)]
pub(super) struct Holders<'a> {
    /// The fullest scan and the last, or none.
    trees: Vec<Tree<'a>>,
    scans: usize,
    /// Why there is no scan, and what to set.
    absent: Option<String>,
}

#[derive(Serialize)]
struct Tree<'a> {
    time_ns: u64,
    partial: Option<&'a str>,
    bytes: u64,
    /// Each is followed by what it holds.
    rows: Vec<Row>,
    unlisted_rows: usize,
}

/// Depth, type or root, the line that made the blocks, their count and bytes, and then the bytes
/// and the spare bytes with all that they hold.
type Row = (usize, Named, Option<Named>, u64, u64, u64, u64);

pub(super) fn trees<'a>(profile: &'a Profile, symbols: &mut Symbols) -> Holders<'a> {
    let tables = rows::report(profile).map(|it| [it.peak, it.live]);
    let tables = tables.into_iter().flatten();
    Holders {
        trees: tables.map(|table| tree(&table, symbols)).collect(),
        scans: profile.recording.scans.len(),
        absent: holders::absent(profile),
    }
}

fn tree<'a>(table: &Table<'a>, symbols: &mut Symbols) -> Tree<'a> {
    // A holder retains no less than what it holds, so each row comes with its chain.
    let mut largest = group::ranked(table.rows.iter().enumerate(), |it| {
        Some(it.1.retained_bytes)
    });
    let unlisted_rows = largest.len().saturating_sub(HOLDERS);
    largest.truncate(HOLDERS);
    largest.order_by_key(|it| it.0);
    Tree {
        time_ns: table.time_ns,
        partial: table.partial,
        bytes: table.bytes,
        rows: largest.iter().map(|it| row(it.1, symbols)).collect(),
        unlisted_rows,
    }
}

fn row(row: &HolderRow<'_>, symbols: &mut Symbols) -> Row {
    let made_at = row.function.map(|function| Symbol {
        file: row.file.map(Into::into),
        line: row.line,
        ..Symbol::marker(function)
    });
    (
        row.depth,
        symbols.add(&Symbol::marker(&row.name)),
        made_at.map(|it| symbols.add(&it)),
        row.blocks,
        row.bytes,
        row.retained_bytes,
        row.retained_spare_bytes,
    )
}

#[derive(Serialize)]
pub(super) struct Breakdown<'a> {
    rows: Vec<BreakdownRow<'a>>,
    unlisted_rows: usize,
    /// Why the host has none.
    absent: Option<String>,
}

pub(super) fn breakdown(profile: &Profile, by: By) -> Breakdown<'_> {
    let mut rows = breakdown::table(profile, by);
    let unlisted_rows = rows.len().saturating_sub(BREAKDOWN_ROWS);
    rows.truncate(BREAKDOWN_ROWS);
    let host = domains::all(&profile.recording).next();
    Breakdown {
        rows,
        unlisted_rows,
        absent: host.and_then(|(host, _)| by.absence(profile, host, Metric::Peak)),
    }
}
