//! The largest changes, as tables for a terminal.

use std::cmp::Reverse;

use super::table::Align::{Left, Right};
use super::table::Table;
use crate::base::units;
use crate::profile::{printable, shortened};
use crate::query::diff::Pair;
use crate::query::diff::change::{Change, METRICS};
use crate::query::diff::rows::{self, DomainChanges, Row};
use crate::query::figures::{Basis, Metric};
use crate::query::view::By;
use crate::render::words::diff::{self, NOISE_NOTE, relative, signed};
use crate::render::words::{caption, cells};

/// For each figure. One that was asked for by name gets four times as many.
const MAX_ROWS: usize = 10;
const MAX_LINES: usize = 4;
const NAME_WIDTH: usize = 160;

pub(crate) fn tables(pair: &Pair<'_>) -> String {
    let mut out = String::new();
    for (word, side) in ["old", "new"].into_iter().zip(&pair.sides) {
        out += &format!("{word}: {}\n", caption::identity(side.profile));
    }
    for domain in rows::table(pair) {
        let mut table = table("");
        for metric in METRICS {
            match domain.totals.get(metric) {
                Some(change) => add(&mut table, metric, &change, [""; 2], word(metric)),
                None => table.row([
                    cells::ABSENT,
                    "",
                    cells::ABSENT,
                    cells::ABSENT,
                    word(metric),
                ]),
            }
        }
        out += &format!("\n{}: totals\n", printable(domain.name));
        table.write(&mut out);
        for metric in metrics(pair) {
            largest(pair, &domain, metric, &mut out);
        }
    }
    let mut notes = all_notes(pair);
    notes.extend(out.contains(" ~").then(|| NOISE_NOTE.into()));
    for (at, note) in notes.iter().enumerate() {
        out.extend([if at == 0 { "\n" } else { "" }, &printable(note), "\n"]);
    }
    out
}

/// With the reasons why figures are absent.
pub(crate) fn all_notes(pair: &Pair<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for domain in &pair.domains {
        notes.extend(metrics(pair).filter_map(|metric| pair.absent(domain, metric)));
    }
    notes.dedup();
    notes.extend(diff::notes(pair));
    notes
}

fn metrics(pair: &Pair<'_>) -> impl Iterator<Item = Metric> {
    let wanted = pair.view.metric;
    (METRICS.into_iter()).filter(move |&metric| wanted.is_none_or(|it| it == metric))
}

fn word(metric: Metric) -> &'static str {
    match metric {
        Metric::Peak => "bytes at the peak",
        Metric::Live => "live bytes",
        Metric::Allocated => "allocated bytes",
        Metric::Allocations => "allocations",
    }
}

fn table(last: &str) -> Table {
    Table::new(&[
        ("change", Right),
        ("", Right),
        ("old", Right),
        ("new", Right),
        (last, Left),
    ])
}

/// `marks` go before the old and the new figure.
fn add(table: &mut Table, metric: Metric, change: &Change, marks: [&str; 2], name: &str) {
    table.row([
        &signed(metric, change),
        &relative(change),
        &format!("{}{}", marks[0], cells::amount(metric, change.old)),
        &format!("{}{}", marks[1], cells::amount(metric, change.new)),
        name,
    ]);
}

/// The largest changes of one figure. Noise comes after all others, however large it is.
fn largest(pair: &Pair<'_>, domain: &DomainChanges<'_>, metric: Metric, out: &mut String) {
    let changed = domain.rows.iter().filter_map(|row| {
        let change = row.changes.get(metric)?;
        (change.change != 0).then_some((change, row))
    });
    let mut changed: Vec<_> = changed.collect();
    if changed.is_empty() {
        return;
    }
    changed.sort_by_key(|(change, _)| (change.within_noise, Reverse(change.size())));
    let kind = match pair.view.by {
        By::Stack => "site",
        By::Scope => "scope",
        By::Thread => "thread",
    };
    let shown = MAX_ROWS * if pair.view.metric.is_some() { 4 } else { 1 };
    let mut table = table(kind);
    let marks = pair.bases(domain.name, metric).map(|basis| match basis {
        Basis::Sampled(_) => "~",
        _ => "",
    });
    for (change, row) in changed.iter().take(shown) {
        add(&mut table, metric, change, marks, &name(row));
    }
    *out += &format!("\n{}: {}\n", printable(domain.name), word(metric));
    table.write(out);
    if let Some(more) = changed.get(shown..).filter(|more| !more.is_empty()) {
        let more = units::count(more.len() as u64);
        *out += &format!("  and {more} more, which --json lists\n");
    }
}

/// `app::load (src/main.rs:12,14)`, at the lines of the new profile if it is in that.
fn name(row: &Row) -> String {
    let name = shortened(&row.name, NAME_WIDTH);
    let Some(file) = &row.file else {
        return name.into_owned();
    };
    let (lines, whose) = match (&row.old_lines[..], &row.new_lines[..]) {
        (old @ [_, ..], []) => (old, "was "),
        (_, new) => (new, ""),
    };
    let mut place = format!("{whose}{file}");
    for (at, line) in lines.iter().take(MAX_LINES).enumerate() {
        place += &format!("{}{line}", if at == 0 { ':' } else { ',' });
    }
    let more = if lines.len() > MAX_LINES { ",…" } else { "" };
    format!("{name} ({place}{more})")
}
