//! The sections of the text report on what the memory is, and who holds it.

use super::MAX_SITES;
use super::writer::{Text, name};
use crate::base::units::{bytes, count, duration, percent};
use crate::query::breakdown::BreakdownRow;
use crate::query::figures::Metric;
use crate::query::holders::rows::{HolderRow, Holders, Table};
use crate::render::words::cells::{figure, or_absent};

const MAX_HOLDERS: usize = 25;

/// `what` is `Types` or `Labels`, and `things` says what has them.
pub(super) fn breakdown(what: &str, things: &str, rows: &[BreakdownRow<'_>], out: &mut Text) {
    let kind = what.trim_end_matches('s').to_lowercase();
    let columns = format!("at the peak|{things}|mean size|live|{things}|mean size|<{kind}");
    for rows in rows.chunk_by(|a, b| a.domain == b.domain) {
        let heading = format!("{what}, {}", rows[0].domain);
        let held = (rows.iter())
            .filter(|it| it.figures.bytes_at_peak.max(it.figures.live_bytes) > Some(0));
        out.section(&heading, &columns, (held, MAX_SITES), |table, row| {
            let cells = |metric, blocks: u64| {
                // Samples give no error for these two.
                let blocks = Some(blocks).filter(|_| row.figures.error(metric).is_none());
                let mean = (row.figures.get(metric).zip(blocks))
                    .and_then(|(bytes, blocks)| bytes.checked_div(blocks));
                vec![
                    figure(&row.figures, metric),
                    or_absent(blocks, count),
                    or_absent(mean, bytes),
                ]
            };
            let name = row.name.as_ref().map_or(format!("(no known {kind})"), name);
            let (peak, live) = (
                cells(Metric::Peak, row.blocks_at_peak),
                cells(Metric::Live, row.live_blocks),
            );
            table.row([peak, live, vec![name]].concat());
        });
    }
}

pub(super) fn holders(Holders { peak, live }: &Holders<'_>, out: &mut Text) {
    if live.time_ns == peak.time_ns {
        scan("fullest and last", peak, out);
    } else {
        scan("fullest", peak, out);
        // Neither the same heap again nor what is left after cleaning up is news.
        if (peak.bytes / 100..peak.bytes / 10 * 9).contains(&live.bytes) {
            scan("last", live, out);
        }
    }
}

fn scan(which: &str, scan: &Table<'_>, out: &mut Text) {
    let (all, time) = (bytes(scan.bytes), duration(scan.time_ns));
    out.heading(&format!("Holders, at the {which} scan: {all} at {time}"));
    if let Some(why) = scan.partial {
        out.paragraph("  the scan is partial: ", why);
    }
    let rows = scan.largest(MAX_HOLDERS);
    out.table(
        "retained||own|blocks|spare|<holder, and the line that made it",
        &rows,
        |table, row| {
            let of_blocks = |cell: String| if row.depth > 0 { cell } else { String::new() };
            table.row([
                bytes(row.retained_bytes),
                percent(row.retained_bytes, scan.bytes),
                of_blocks(bytes(row.bytes)),
                of_blocks(count(row.blocks)),
                of_blocks(bytes(row.spare_bytes)),
                "  ".repeat(row.depth) + &name(&row.name) + &made_at(row),
            ]);
        },
    );
    out.more(scan.rows.len() - rows.len());
}

fn made_at(row: &HolderRow<'_>) -> String {
    match (row.function.map(name), row.file.zip(row.line)) {
        (Some(function), Some((file, line))) => {
            format!(", from {function} ({}:{line})", name(file))
        }
        (Some(function), None) => format!(", from {function}"),
        (None, _) => String::new(),
    }
}
