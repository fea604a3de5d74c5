//! The sections of the text report on purposes, pools and declared domains.

use super::writer::{Text, name};
use super::{MAX_BLOCKS, MAX_ROWS};
use crate::base::units::{bytes, count, duration, percent};
use crate::profile::gpu::Amount;
use crate::query::figures::{Metric, total};
use crate::query::managed::purposes::{AcrossDomains, PurposeRow};
use crate::query::managed::{DeclaredRow, PoolRow, Tables};
use crate::render::words::cells::{self, or_absent};

const UNTAGGED: &str = "(untagged)";

pub(super) fn sections(tables: &Tables<'_>, out: &mut Text) {
    (tables.purposes_across_domains.iter()).for_each(|it| across_domains(it, out));
    for rows in tables.purposes.chunk_by(|a, b| a.domain == b.domain) {
        purposes(rows, out);
    }
    pools(&tables.pools, out);
    tables.declared.iter().for_each(|it| declared(it, out));
}

fn across_domains(AcrossDomains { domains, rows }: &AcrossDomains<'_>, out: &mut Text) {
    let all_bytes = total(rows.iter().map(|row| row.total_bytes));
    // A heading must not have the characters that lay a table out.
    let headings = domains.iter().map(|it| it.replace(['|', '<'], "_"));
    let columns = format!("total||{}|<purpose", Vec::from_iter(headings).join("|"));
    let heading = "Purposes, with each domain at its peak";
    out.section(heading, &columns, (rows, MAX_ROWS), |table, row| {
        let sum = cells::with_error(Metric::Peak, row.total_bytes, row.standard_error);
        let parts = row.bytes_at_peak.iter().copied().map(bytes);
        let cells = [sum, percent(row.total_bytes, all_bytes)]
            .into_iter()
            .chain(parts);
        table.row(cells.chain([name(row.purpose.unwrap_or(UNTAGGED))]));
    });
}

fn purposes(rows: &[PurposeRow<'_>], out: &mut Text) {
    let heading = format!("Purposes, {}", rows[0].domain);
    let columns = "at the peak||live|lifetime p50|p99|oldest live|f16 saves|int8 saves|<purpose";
    let under = |ns| or_absent(ns, |ns| format!("<{}", duration(ns)));
    let estimate = |saving| or_absent(saving, |saving| format!("~{}", bytes(saving)));
    out.section(&heading, columns, (rows, MAX_ROWS), |table, row| {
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
            name(row.purpose.unwrap_or(UNTAGGED)),
        ]);
    });
    if (rows.iter()).any(|row| row.estimated_f16_saving_bytes.is_some()) {
        out.remark("savings are estimates from the tagged element types, at the peak");
    }
}

fn pools(rows: &[PoolRow<'_>], out: &mut Text) {
    let columns = "hits|misses|reuse|discarded|idle|most idle|cap|<domain|<pool";
    out.section("Pools", columns, (rows, MAX_ROWS), |table, row| {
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
    });
}

fn declared(domain: &DeclaredRow<'_>, out: &mut Text) {
    out.heading(&format!("Domain {}: {}", domain.name, domain.backing_words));
    let moved = |it: Amount| format!("{} in {}", bytes(it.bytes), count(it.count));
    let (heading, rows) = (
        format!("Noted uses, {}", domain.name),
        (&domain.uses, MAX_BLOCKS),
    );
    out.section(&heading, "read|written|<made at", rows, |table, it| {
        table.row([moved(it.uses.read), moved(it.uses.written), name(&it.site)]);
    });

    let heading = format!("Live blocks, {}", domain.name);
    let columns = "size|made|last use|<purpose|<shape|<made at";
    out.section(
        &heading,
        columns,
        (&domain.blocks, MAX_BLOCKS),
        |table, it| {
            table.row([
                bytes(it.bytes),
                duration(it.made_ns),
                or_absent(it.last_use_ns, duration),
                or_absent(it.purpose, name),
                or_absent(it.shape, name),
                name(&it.site),
            ]);
        },
    );
}
