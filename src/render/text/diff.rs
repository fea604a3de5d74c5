//! The largest changes, as tables for a terminal.

use super::writer::{self, Table, Text};
use crate::query::diff::change::Change;
use crate::query::diff::rows::{self, DiffRow, DomainDiff};
use crate::query::diff::{Pair, resident};
use crate::query::figures::{METRICS, Metric};
use crate::query::grouping::By;
use crate::render::words::caption;
use crate::render::words::cells::{self, ABSENT, figure_name};
use crate::render::words::diff::{self, NOISE_NOTE, relative, signed};

/// For each figure. One that was asked for by name gets four times as many.
const MAX_ROWS: usize = 10;
const MAX_LINES: usize = 4;

pub(crate) fn tables(pair: &Pair<'_>) -> String {
    let mut out = Text::default();
    for (word, side) in ["old", "new"].into_iter().zip(&pair.sides) {
        out.line(&format!("{word}: {}", caption::identity(side.profile)));
    }
    for domain in rows::table(pair) {
        out.heading(&format!("{}: totals", domain.name));
        out.table("change||old|new|<", METRICS, |table, metric| {
            match domain.totals.get(metric) {
                Some(change) => add(table, metric, &change, [""; 2], figure_name(metric)),
                None => table.row([ABSENT, "", ABSENT, ABSENT, figure_name(metric)]),
            }
        });
        metrics(pair).for_each(|metric| largest(pair, &domain, metric, &mut out));
    }
    let parts = (resident::table(pair), usize::MAX);
    out.section("highest RSS", "change||old|new|<", parts, |table, it| {
        add(table, Metric::Peak, &it.change, [""; 2], it.name);
    });
    let mut notes = all_notes(pair);
    notes.extend(out.0.contains(" ~").then(|| NOISE_NOTE.into()));
    if !notes.is_empty() {
        out.line("");
    }
    notes.iter().for_each(|note| out.line(note));
    out.0
}

/// With the reasons why figures are absent.
pub(crate) fn all_notes(pair: &Pair<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for domain in &pair.domains {
        notes.extend(metrics(pair).filter_map(|metric| pair.absent(domain, metric)));
    }
    let mut seen = std::collections::HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    notes.extend(diff::notes(pair));
    notes
}

fn metrics(pair: &Pair<'_>) -> impl Iterator<Item = Metric> {
    let wanted = pair.view.metric;
    (METRICS.into_iter()).filter(move |&metric| wanted.is_none_or(|it| it == metric))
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

/// The largest changes of one figure.
fn largest(pair: &Pair<'_>, domain: &DomainDiff<'_>, metric: Metric, out: &mut Text) {
    let columns = match pair.view.by {
        By::Stack => "change||old|new|<site".into(),
        by => format!("change||old|new|<{}", by.name()),
    };
    let bases = pair.bases(domain.name, metric);
    let marks = bases.map(|basis| basis.distance().map_or("", |_| "~"));
    let shown = MAX_ROWS * if pair.view.metric.is_some() { 4 } else { 1 };
    let heading = format!("{}: {}", domain.name, figure_name(metric));
    out.section(
        &heading,
        &columns,
        (domain.ranked(metric), shown),
        |table, (change, row)| {
            add(table, metric, &change, marks, &name(row));
        },
    );
}

/// `app::load (src/main.rs:12,14)`, at the lines of the new profile if it is in that.
fn name(row: &DiffRow) -> String {
    let name = writer::name(&row.name);
    let Some(file) = &row.file else {
        return name;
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
