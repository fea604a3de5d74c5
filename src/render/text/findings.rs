//! The sections of the text report on findings, the largest blocks and the system.

use super::table::Align::{Left, Right};
use super::table::Table;
use crate::base::units;
use crate::findings::finding::Finding;
use crate::profile::system::{Load, System};
use crate::profile::{printable, shortened};
use crate::render::report::Report;
use crate::render::words::cells::{ABSENT, optional_bytes};

const MAX_FINDINGS: usize = 20;
const MAX_BLOCKS: usize = 10;
const NAME_WIDTH: usize = 160;
/// Sentences are wrapped to this many characters.
const TEXT_WIDTH: usize = 95;

/// `1.50 MiB` or `~1,200 allocations ±9%`.
pub(crate) fn stake(finding: &Finding) -> String {
    let amount = match finding.allocations_at_stake {
        Some(count) => units::counted(count, "allocation"),
        None => optional_bytes(finding.bytes_at_stake),
    };
    match finding.standard_error {
        Some(error) => {
            let percent = error.saturating_mul(100).div_ceil(finding.stake().max(1));
            format!("~{amount} ±{percent}%")
        }
        None => amount,
    }
}

pub(super) fn findings(report: &Report<'_>, out: &mut String) {
    out.push_str("\nFindings\n");
    if report.findings.is_empty() {
        out.push_str("  none\n");
    }
    for (number, finding) in (1..).zip(report.findings.iter().take(MAX_FINDINGS)) {
        let title = finding.title();
        let title = shortened(&title, NAME_WIDTH);
        *out += &format!("{number:>3}. {}\n", printable(&title));
        let weight = format!("{} severity, {} at stake", finding.severity, stake(finding));
        wrap(out, "     ", &weight);
        wrap(out, "     seen: ", &finding.evidence);
        wrap(out, "     do:   ", &finding.advice);
    }
    more(report.findings.len(), MAX_FINDINGS, out);
    for gap in &report.not_looked_for {
        wrap(out, "  not looked for: ", gap);
    }
}

fn more(all: usize, shown: usize, out: &mut String) {
    if all > shown {
        let more = units::count((all - shown) as u64);
        *out += &format!("  and {more} more, which --json lists\n");
    }
}

/// Writes `text` after `head`, and its further lines under its first.
fn wrap(out: &mut String, head: &str, text: &str) {
    let mut line = head.to_owned();
    for word in printable(text).split(' ') {
        let width = line.chars().count();
        if width > head.len() && width + word.chars().count() > TEXT_WIDTH {
            out.extend([line.trim_end(), "\n"]);
            line = " ".repeat(head.len());
        }
        line.extend([word, " "]);
    }
    out.extend([line.trim_end(), "\n"]);
}

pub(super) fn blocks(report: &Report<'_>, out: &mut String) {
    if report.blocks.is_empty() && report.blocks_missing.is_none() {
        return;
    }
    let mut table = Table::new(&[
        ("size", Right),
        ("untouched", Right),
        ("made", Right),
        ("resized", Right),
        ("freed", Right),
        ("domain", Left),
        ("thread", Left),
        ("site", Left),
    ]);
    for block in report.blocks.iter().take(MAX_BLOCKS) {
        let resized = |ns| format!("{}× by {}", block.resizes, units::duration(ns));
        table.row([
            units::bytes(block.bytes),
            optional_bytes(block.untouched_bytes),
            units::duration(block.made_ns),
            block.resized_ns.map_or_else(|| ABSENT.into(), resized),
            block
                .freed_ns
                .map_or_else(|| "live".into(), units::duration),
            block.domain.into(),
            shortened(block.thread, NAME_WIDTH).into(),
            shortened(&block.location.to_string(), NAME_WIDTH).into(),
        ]);
    }
    out.push_str("\nLargest blocks\n");
    if !report.blocks.is_empty() {
        table.write(out);
    }
    more(report.blocks.len(), MAX_BLOCKS, out);
    if let Some(missing) = report.blocks_missing {
        wrap(out, "  ", missing);
    }
}

pub(super) fn system(report: &Report<'_>, out: &mut String) {
    let resident = report.resident.map(|it| {
        (
            "resident",
            format!("{}: {}", units::bytes(it.bytes), it.parts()),
        )
    });
    let mut lines = String::new();
    for (name, text) in resident.into_iter().chain(system_facts(report.system)) {
        wrap(&mut lines, &format!("  {name:<15}"), &text);
    }
    if !lines.is_empty() {
        out.extend(["\nSystem\n", &lines]);
    }
}

/// The names and values of what the system told, apart from the resident set.
pub(crate) fn system_facts(system: &System) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    let mut add = |name, text: Option<String>| facts.extend(text.map(|text| (name, text)));
    let load = |load: Load| {
        let [used, limit] = [load.used_bytes, load.limit_bytes].map(units::bytes);
        let (level, at) = (load.pressure(), units::duration(load.time_ns));
        format!("{level} at {at}: {used} in use of {}, {limit}", load.limit)
    };
    add(
        "most resident",
        system.peak_resident_bytes.map(units::bytes),
    );
    add("in swap", system.swapped_bytes.map(units::bytes));
    let faults = system.minor_faults.zip(system.major_faults);
    let faults = faults.map(|(minor, major)| [minor, major].map(units::count));
    add(
        "page faults",
        faults.map(|[minor, major]| format!("{minor} minor, {major} major")),
    );
    add("pressure", system.load.map(load));
    let level = |load: Option<Load>| load.map(|it| it.pressure());
    let highest = system
        .highest_load
        .filter(|_| level(system.highest_load) > level(system.load));
    add("most pressure", highest.map(load));
    facts
}
