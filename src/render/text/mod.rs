//! The report as text.

#[cfg(feature = "render")]
pub(super) mod check;
mod contents;
#[cfg(feature = "render")]
pub(super) mod diff;
#[cfg(feature = "cli")]
pub(crate) mod ending;
mod findings;
mod gpu;
mod managed;
mod period;
mod scopes;
pub(crate) mod summary;
mod summary_sites;
pub(super) mod system;
mod writer;

use super::report::{self, Report};
use super::words::cells::{self, optional_bytes, or_absent};
use crate::base::units;
use crate::profile::Profile;
use crate::query::domains::DomainRow;
use crate::query::figures::{Basis, Metric};
use crate::query::sites::{self, SiteRow};
use writer::{Text, name};

const MAX_SITES: usize = 10;
/// Under a site: the functions of dependencies that made over a twentieth of the whole.
const MAX_MAKERS: usize = 3;
const MAX_ROWS: usize = 40;
const MAX_BLOCKS: usize = 10;

pub(crate) fn report(profile: &Profile) -> String {
    let (report, mut text) = (report::report(profile), Text::default());
    let out = &mut text;
    let (program, pid, mode) = (report.program, report.pid, report.mode);
    let (reason, taken) = (report.reason, units::duration(report.taken_ns));
    let detail = (report.reason_detail).map_or(String::new(), |it| format!(" ({it})"));
    out.line(&format!(
        "{program} (pid {pid}), mode {mode}, {reason}{detail} after {taken}"
    ));
    if report.domains.is_empty() {
        out.line("Nothing was recorded: memprof::Allocator is not installed, or is off.");
        return text.0;
    }
    findings::section(&report, out);
    if let Some(period) = &report.period {
        period::section(period, out);
    }
    domains(&report.domains, out);
    (report.holders.iter()).for_each(|it| contents::holders(it, out));
    for rows in report.sites.chunk_by(|a, b| a.domain == b.domain) {
        if let Some(domain) = report.domains.iter().find(|it| it.name == rows[0].domain) {
            top_sites(profile, domain, rows, out);
        }
    }
    contents::breakdown("Types", "blocks", &report.types, out);
    if report.types.first().is_some_and(|it| it.name.is_none()) {
        out.remark(cells::UNKNOWN_TYPES);
    }
    contents::breakdown("Labels", "resources", &report.labels, out);
    blocks(&report, out);
    scopes::scopes(&report.scopes, out);
    scopes::unfinished(&report.scopes, &cells::moment(&profile.process.reason), out);
    scopes::threads(&report.threads, out);
    (report.live_threads.iter()).for_each(|it| scopes::live_threads(it, out));
    managed::sections(&report.managed, out);
    gpu::sections(profile, &report.gpu, out);
    system::section(&report, out);
    notes(profile, &report, out);
    text.0
}

fn domains(rows: &[DomainRow<'_>], out: &mut Text) {
    let columns = "<domain|peak|reached at|live|allocated|allocations";
    out.section("Totals", columns, (rows, usize::MAX), |table, row| {
        let error = row.peak_error_bytes.filter(|&error| error > 0);
        let error = error.map(|error| format!(" ±{}", units::bytes(error)));
        table.row([
            row.name.into(),
            optional_bytes(row.peak_bytes) + &error.unwrap_or_default(),
            or_absent(row.peak_ns, units::duration),
            optional_bytes(row.live_bytes),
            units::bytes(row.allocated_bytes),
            units::count(row.allocations),
        ]);
    });
}

fn top_sites(profile: &Profile, domain: &DomainRow<'_>, rows: &[SiteRow<'_>], out: &mut Text) {
    let live = format!("live {}", cells::moment(&profile.process.reason));
    for (metric, title) in [
        (Metric::Peak, "held at the peak"),
        (Metric::Allocated, "allocated in all"),
        (Metric::Allocations, "most allocations"),
        (Metric::Live, &live),
    ] {
        let whole = domain.get(metric).unwrap_or_default();
        let (heading, ranked) = (
            format!("Sites, {}: {title}", domain.name),
            sites::ranked(rows, metric),
        );
        out.section(&heading, "||<", (ranked, MAX_SITES), |table, row| {
            let mut add = |value: u64, error: Option<u64>, what: String| {
                let amount = cells::with_error(metric, value, error);
                table.row([amount, cells::share(value, whole), what]);
            };
            let value = row.figures.get(metric).unwrap_or_default();
            let what = match sites::main_type(profile, &row.group, metric) {
                Some((it, part)) if part == value => format!(": {}", name(it)),
                Some((it, part)) if part > value / 2 => format!(": mostly {}", name(it)),
                _ => String::new(),
            };
            add(
                value,
                row.figures.error(metric),
                name(&row.location) + &what,
            );
            let makers = sites::made_by(profile, row, metric).into_iter();
            for it in makers.take(MAX_MAKERS).filter(|it| it.value > whole / 20) {
                add(
                    it.value,
                    it.error,
                    name(format!("  of which in {}", it.function)),
                );
            }
        });
    }
}

fn blocks(report: &Report<'_>, out: &mut Text) {
    let heading = "Largest blocks";
    let columns = "size|untouched|made|resized|freed|<domain|<thread|<site";
    out.section(
        heading,
        columns,
        (&report.blocks, MAX_BLOCKS),
        |table, it| {
            let resized = |ns| format!("{}× by {}", it.resizes, units::duration(ns));
            table.row([
                units::bytes(it.bytes),
                optional_bytes(it.untouched_bytes),
                units::duration(it.made_ns),
                or_absent(it.resized_ns, resized),
                it.freed_ns.map_or_else(|| "live".into(), units::duration),
                it.domain.into(),
                name(it.thread),
                name(&it.location),
            ]);
        },
    );
    if let Some(missing) = report.blocks_missing {
        if report.blocks.is_empty() {
            out.heading(heading);
        }
        out.paragraph("  ", missing);
    }
}

fn notes(profile: &Profile, report: &Report<'_>, out: &mut Text) {
    let recording = &profile.recording;
    out.heading("Notes");
    report.limits.iter().for_each(|it| out.remark(&it.message));
    for domain in &report.domains {
        match Basis::of(recording, domain.id, Metric::Live) {
            Basis::Absent(why) => out.remark(&why),
            Basis::Sampled(distance) => {
                out.remark(&cells::sampling_note(distance));
                out.remark(
                    "a site's count, and its error, leave out sizes that got no sample there",
                );
                if !report.blocks.is_empty() {
                    out.remark(
                        "of the host's largest blocks, only those that were sampled are listed",
                    );
                }
            }
            Basis::Exact => {}
        }
    }
    for note in cells::reset_note(recording).iter().chain(&report.notes) {
        out.remark(note);
    }
    let own = &report.own_memory;
    let [tables, heap, tags] = [own.table_bytes, own.heap_bytes, own.tag_bytes].map(units::bytes);
    let all = cells::own_memory(own);
    out.remark(&format!(
        "{all} (tables {tables}, heap {heap}, block tags {tags})"
    ));
}
