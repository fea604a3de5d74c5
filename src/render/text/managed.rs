//! The sections of the text report on purposes, pools and declared domains.

use super::table::Align::{Left, Right};
use super::table::Table;
use super::{MAX_ROWS, NAME_WIDTH, line, section};
use crate::base::units::{bytes, count, duration, percent};
use crate::profile::gpu::Amount;
use crate::profile::shortened;
use crate::query::figures::Metric;
use crate::query::managed::purposes::PurposeRow;
use crate::query::managed::{DeclaredRow, PoolRow, Tables};
use crate::render::words::cells::{self, ABSENT};

const MAX_BLOCKS: usize = 10;

pub(super) fn sections(tables: &Tables<'_>, out: &mut String) {
    for rows in tables.purposes.chunk_by(|a, b| a.domain == b.domain) {
        purposes(rows, out);
    }
    pools(&tables.pools, out);
    tables.declared.iter().for_each(|it| declared(it, out));
}

fn or_absent<T>(value: Option<T>, unit: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| ABSENT.into(), unit)
}

fn name(text: &str) -> String {
    shortened(text, NAME_WIDTH).into()
}

fn purposes(rows: &[PurposeRow<'_>], out: &mut String) {
    let mut table = Table::new(&[
        ("at the peak", Right),
        ("", Right),
        ("live", Right),
        ("lifetime p50", Right),
        ("p99", Right),
        ("oldest live", Right),
        ("f16 saves", Right),
        ("int8 saves", Right),
        ("purpose", Left),
    ]);
    let under = |ns| or_absent(ns, |ns| format!("<{}", duration(ns)));
    let estimate = |saving| or_absent(saving, |saving| format!("~{}", bytes(saving)));
    for row in rows.iter().take(MAX_ROWS) {
        let error = |at: usize| row.standard_errors.map(|errors| errors[at]);
        table.row([
            cells::with_error(Metric::Peak, row.bytes_at_peak, error(0)),
            percent(row.bytes_at_peak, row.peak_bytes),
            cells::with_error(Metric::Live, row.live_bytes, error(1)),
            under(row.lifetime_ns.map(|it| it.p50)),
            under(row.lifetime_ns.map(|it| it.p99)),
            under(row.oldest_live_ns),
            estimate(row.estimated_f16_saving_bytes),
            estimate(row.estimated_int8_saving_bytes),
            name(row.purpose.unwrap_or("(untagged)")),
        ]);
    }
    section(
        out,
        &format!("Purposes, {}", rows[0].domain),
        &table,
        MAX_ROWS,
        rows.len(),
    );
    if rows
        .iter()
        .any(|row| row.estimated_f16_saving_bytes.is_some())
    {
        line(
            out,
            "  savings are estimates from the tagged element types, at the peak",
        );
    }
}

fn pools(rows: &[PoolRow<'_>], out: &mut String) {
    let mut table = Table::new(&[
        ("hits", Right),
        ("misses", Right),
        ("reuse", Right),
        ("discarded", Right),
        ("idle", Right),
        ("most idle", Right),
        ("cap", Right),
        ("domain", Left),
        ("pool", Left),
    ]);
    for row in rows.iter().take(MAX_ROWS) {
        table.row([
            count(row.hits),
            count(row.misses),
            percent(row.hits, row.hits.saturating_add(row.misses)),
            count(row.discarded),
            bytes(row.idle_bytes),
            bytes(row.most_idle_bytes),
            bytes(row.cap_bytes),
            row.domain.into(),
            name(row.name),
        ]);
    }
    section(out, "Pools", &table, MAX_ROWS, rows.len());
}

fn declared(domain: &DeclaredRow<'_>, out: &mut String) {
    out.push('\n');
    line(
        out,
        &format!("Domain {}: {}", domain.name, domain.backing_words),
    );
    let moved = |it: Amount| format!("{} in {}", bytes(it.bytes), count(it.count));

    let mut table = Table::new(&[("read", Right), ("written", Right), ("made at", Left)]);
    for row in domain.uses.iter().take(MAX_BLOCKS) {
        table.row([
            moved(row.uses.read),
            moved(row.uses.written),
            name(&row.site.to_string()),
        ]);
    }
    section(
        out,
        &format!("Noted uses, {}", domain.name),
        &table,
        MAX_BLOCKS,
        domain.uses.len(),
    );

    let mut table = Table::new(&[
        ("size", Right),
        ("made", Right),
        ("last use", Right),
        ("purpose", Left),
        ("shape", Left),
        ("made at", Left),
    ]);
    for block in domain.blocks.iter().take(MAX_BLOCKS) {
        table.row([
            bytes(block.bytes),
            duration(block.made_ns),
            or_absent(block.last_use_ns, duration),
            or_absent(block.purpose, name),
            or_absent(block.shape, name),
            name(&block.site.to_string()),
        ]);
    }
    section(
        out,
        &format!("Live blocks, {}", domain.name),
        &table,
        MAX_BLOCKS,
        domain.blocks.len(),
    );
}
