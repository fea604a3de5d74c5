//! The report as text.

#[cfg(feature = "render")]
pub(super) mod check;
#[cfg(feature = "render")]
pub(super) mod diff;
pub(super) mod findings;
mod gpu;
mod managed;
pub(crate) mod summary;
mod table;

use memprof_runtime::raw::DomainId;

use super::report::{self, Report};
use super::words::cells::{self, ABSENT, figure, optional_bytes};
use crate::base::units;
use crate::profile::{Profile, printable, shortened};
use crate::query::domains::DomainRow;
use crate::query::figures::{Basis, Figures, Metric};
use crate::query::percentiles::Spread;
use crate::query::scopes::{ScopeFigures, ScopeRow};
use crate::query::sites::{self, SiteRow};
use table::Align::{Left, Right};
use table::Table;

const MAX_SITES: usize = 10;
/// Under a site: the functions of dependencies that made over a twentieth of the whole.
const MAX_MAKERS: usize = 3;
pub(super) const MAX_ROWS: usize = 40;
pub(super) const NAME_WIDTH: usize = 160;
const METRICS: [Metric; 4] = [
    Metric::Peak,
    Metric::Live,
    Metric::Allocated,
    Metric::Allocations,
];

pub(crate) fn report(profile: &Profile) -> String {
    let report = report::report(profile);
    let mut out = String::new();
    let (program, pid, mode) = (report.program, report.pid, report.mode);
    let (reason, taken) = (report.reason, units::duration(report.taken_ns));
    let detail = report
        .reason_detail
        .map(|it| format!(" ({it})"))
        .unwrap_or_default();
    line(
        &mut out,
        &format!("{program} (pid {pid}), mode {mode}, {reason}{detail} after {taken}"),
    );
    if report.domains.is_empty() {
        line(
            &mut out,
            "Nothing was recorded: memprof::Allocator is not installed, or is off.",
        );
        return out;
    }
    findings::findings(&report, &mut out);
    domains(&report, &mut out);
    for rows in report.sites.chunk_by(|a, b| a.domain == b.domain) {
        if let Some(domain) = report
            .domains
            .iter()
            .find(|domain| domain.name == rows[0].domain)
        {
            top_sites(profile, domain, rows, &mut out);
        }
    }
    findings::blocks(&report, &mut out);
    scopes(&report.scopes, &mut out);
    calls(&report.scopes, &mut out);
    threads(&report, &mut out);
    managed::sections(&report.managed, &mut out);
    gpu::section(profile, &mut out);
    findings::system(&report, &mut out);
    notes(profile, &report, &mut out);
    out
}

pub(super) fn line(out: &mut String, text: &str) {
    out.extend([&printable(text), "\n"]);
}

/// A heading and a table, which has `shown` of `all` rows.
pub(super) fn section(out: &mut String, heading: &str, table: &Table, shown: usize, all: usize) {
    if all > 0 {
        out.push('\n');
        line(out, heading);
        table.write(out);
    }
    if all > shown {
        line(
            out,
            &format!(
                "  and {} more, which --json lists",
                units::count((all - shown) as u64)
            ),
        );
    }
}

fn domains(report: &Report<'_>, out: &mut String) {
    let mut table = Table::new(&[
        ("domain", Left),
        ("peak", Right),
        ("reached at", Right),
        ("live", Right),
        ("allocated", Right),
        ("allocations", Right),
    ]);
    for row in &report.domains {
        let error = row.peak_error_bytes.filter(|&error| error > 0);
        let error = error.map(|error| format!(" ±{}", units::bytes(error)));
        table.row([
            row.name.into(),
            optional_bytes(row.peak_bytes) + &error.unwrap_or_default(),
            row.peak_ns.map_or_else(|| ABSENT.into(), units::duration),
            optional_bytes(row.live_bytes),
            units::bytes(row.allocated_bytes),
            units::count(row.allocations),
        ]);
    }
    section(out, "Totals", &table, usize::MAX, 1);
}

fn top_sites(profile: &Profile, domain: &DomainRow<'_>, rows: &[SiteRow<'_>], out: &mut String) {
    let live = format!("live {}", cells::moment(&profile.process.reason));
    let lists = [
        (Metric::Peak, "held at the peak", domain.peak_bytes),
        (
            Metric::Allocated,
            "allocated in all",
            Some(domain.allocated_bytes),
        ),
        (
            Metric::Allocations,
            "most allocations",
            Some(domain.allocations),
        ),
        (Metric::Live, &live, domain.live_bytes),
    ];
    for (metric, title, whole) in lists {
        let ranked = sites::ranked(rows, metric);
        let mut table = Table::new(&[("", Right), ("", Right), ("", Left)]);
        let whole = whole.unwrap_or_default();
        let mut add = |value: u64, error: Option<u64>, name: &str| {
            table.row([
                cells::with_error(metric, value, error),
                units::percent(value, whole),
                shortened(name, NAME_WIDTH).into(),
            ]);
        };
        for row in ranked.iter().take(MAX_SITES) {
            let value = row.figures.get(metric).unwrap_or_default();
            add(value, row.figures.error(metric), &row.location.to_string());
            let makers = sites::made_by(profile, row, metric)
                .into_iter()
                .take(MAX_MAKERS);
            for maker in makers.filter(|maker| maker.value > whole / 20) {
                add(
                    maker.value,
                    maker.error,
                    &format!("  of which in {}", maker.function),
                );
            }
        }
        section(
            out,
            &format!("Sites, {}: {title}", domain.name),
            &table,
            MAX_SITES,
            ranked.len(),
        );
    }
}

fn figures(figures: &Figures) -> [String; 4] {
    METRICS.map(|metric| figure(figures, metric))
}

fn scopes(rows: &[ScopeRow<'_>], out: &mut String) {
    let mut table = Table::new(&[
        ("calls", Right),
        ("call peak", Right),
        ("at the peak", Right),
        ("live", Right),
        ("allocated", Right),
        ("allocations", Right),
        ("own bytes", Right),
        ("own allocations", Right),
        ("scope", Left),
    ]);
    let mut add = |per_call: [String; 2], it: &ScopeFigures, name: &str| {
        let own = [
            units::bytes(it.own_allocated_bytes),
            units::count(it.own_allocations),
        ];
        let cells = per_call
            .into_iter()
            .chain(figures(&it.with_children))
            .chain(own);
        table.row(cells.chain([shortened(name, NAME_WIDTH).into()]));
    };
    for row in rows.iter().take(MAX_ROWS) {
        add(
            [units::count(row.calls), units::bytes(row.call_peak_bytes)],
            &row.host,
            row.name,
        );
        for domain in &row.domains {
            add(
                Default::default(),
                &domain.figures,
                &format!("  on {}", domain.name),
            );
        }
    }
    section(
        out,
        "Scopes, with their children",
        &table,
        MAX_ROWS,
        rows.len(),
    );
}

fn calls(rows: &[ScopeRow<'_>], out: &mut String) {
    let mut spreads =
        |heading, pick: fn(&ScopeRow<'_>) -> Option<Spread>, unit: fn(u64) -> String| {
            let mut table = Table::new(&[
                ("min", Right),
                ("mean", Right),
                ("p50", Right),
                ("p90", Right),
                ("p99", Right),
                ("max", Right),
                ("scope", Left),
            ]);
            let ended: Vec<_> = rows
                .iter()
                .filter_map(|row| Some((pick(row)?, row.name)))
                .collect();
            for &(
                Spread {
                    min,
                    mean,
                    p50,
                    p90,
                    p99,
                    max,
                },
                name,
            ) in ended.iter().take(MAX_ROWS)
            {
                let cells = [min, mean, p50, p90, p99, max].map(unit).into_iter();
                table.row(cells.chain([shortened(name, NAME_WIDTH).into()]));
            }
            section(out, heading, &table, MAX_ROWS, ended.len());
        };
    spreads(
        "Scopes: host bytes per call",
        |row| row.bytes_per_call,
        units::bytes,
    );
    spreads(
        "Scopes: time per call",
        |row| row.duration_ns,
        units::duration,
    );
}

fn threads(report: &Report<'_>, out: &mut String) {
    let mut table = Table::new(&[
        ("at the peak", Right),
        ("live", Right),
        ("allocated", Right),
        ("allocations", Right),
        ("domain", Left),
        ("thread", Left),
    ]);
    for row in report.threads.iter().take(MAX_ROWS) {
        let names = [row.domain.into(), shortened(row.name, NAME_WIDTH).into()];
        table.row(figures(&row.figures).into_iter().chain(names));
    }
    section(out, "Threads", &table, MAX_ROWS, report.threads.len());
}

fn notes(profile: &Profile, report: &Report<'_>, out: &mut String) {
    let recording = &profile.recording;
    let mut notes: Vec<_> = report
        .limits
        .iter()
        .map(|limit| limit.message.clone())
        .collect();
    for domain in &report.domains {
        match Basis::of(recording, domain.id, Metric::Live) {
            Basis::Absent(why) => notes.push(why),
            Basis::Sampled(distance) if domain.id == DomainId::HOST => {
                notes.push(cells::sampling_note(distance));
                notes.push(
                    "a site's count, and its error, leave out sizes that got no sample there"
                        .into(),
                );
                if !report.blocks.is_empty() {
                    notes.push(
                        "of the host's largest blocks, only those that were sampled are listed"
                            .into(),
                    );
                }
            }
            _ => {}
        }
    }
    notes.extend(cells::reset_note(recording));
    notes.extend(report.notes.iter().cloned());
    let own = &report.own_memory;
    let [tables, heap, tags] = [own.table_bytes, own.heap_bytes, own.tag_bytes].map(units::bytes);
    notes.push(format!(
        "{} (tables {tables}, heap {heap}, block tags {tags})",
        cells::own_memory(own)
    ));
    out.push_str("\nNotes\n");
    for note in notes {
        line(out, &format!("  {note}"));
    }
}
