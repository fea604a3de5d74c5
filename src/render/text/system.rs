//! The section of the text report on the resident set and the system.

use super::writer::{self, Text};
use crate::base::units;
use crate::profile::Profile;
use crate::profile::system::{Load, System};
use crate::query::resident::{self, PeakRow};
use crate::render::report::Report;
use crate::render::words::cells::ABSENT;

const MAX_FILES: usize = 5;
const MAX_MAPPINGS: usize = 10;

/// The line of the summary at exit, if the resident set was well above Rust's heap.
pub(super) fn summary_line(profile: &Profile) -> Option<String> {
    const WELL_ABOVE_BYTES: u64 = 16 << 20;
    let peak = profile.resident.peak.as_ref()?;
    let heap_bytes = profile.recording.domains.first()?.peak_bytes;
    let above = peak
        .split
        .bytes
        .saturating_sub(heap_bytes.min(peak.split.heap_bytes));
    (above > WELL_ABOVE_BYTES.max(heap_bytes.min(peak.split.heap_bytes) / 2)).then(|| {
        let parts = resident::described(&peak.split, &peak.files);
        format!("highest RSS {}: {parts}", units::bytes(peak.split.bytes))
    })
}

fn highest(peak: &PeakRow<'_>, out: &mut Text) {
    let (whole, at) = (peak.split.bytes, units::duration(peak.time_ns));
    out.heading(&format!("Highest RSS: {}, at {at}", units::bytes(whole)));
    let mut rows = Vec::new();
    for part in resident::parts(&peak.split) {
        rows.extend(
            part.bytes
                .filter(|&it| it > 0)
                .map(|it| (it, part.name.to_owned())),
        );
        let files = peak
            .files
            .iter()
            .take(if part.key == "file" { MAX_FILES } else { 0 });
        let files = files.filter(|it| it.bytes >= whole / 100);
        rows.extend(files.map(|it| (it.bytes, format!("- {}", writer::name(&it.path)))));
    }
    out.table("||<", &rows, |table, (bytes, name)| {
        table.row([&units::bytes(*bytes), &units::percent(*bytes, whole), name]);
    });
    if let Some(seen) = peak.seen_bytes {
        let seen = units::bytes(seen);
        out.paragraph("  ", &format!("The RSS was not split at that very moment. The parts are from the nearest split, at {seen}, and from the heaps' own highs."));
    }
    if let Some(advice) = peak.advice {
        out.paragraph("  ", &format!("Much is unexplained; {advice}."));
    }
    let large = peak
        .mappings
        .iter()
        .filter(|it| it.mapped_bytes >= whole / 100);
    out.section(
        "Mappings at the highest RSS",
        "resident|mapped|<what|<site",
        (Vec::from_iter(large), MAX_MAPPINGS),
        |table, it| {
            table.row([
                it.resident_bytes.map_or(ABSENT.into(), units::bytes),
                units::bytes(it.mapped_bytes),
                writer::name(it.path.unwrap_or("anonymous")),
                writer::name(&it.location),
            ]);
        },
    );
}

pub(super) fn section(report: &Report<'_>, out: &mut Text) {
    report
        .resident_peak
        .iter()
        .for_each(|peak| highest(peak, out));
    let mut facts = facts(report.system);
    if let Some(it) = report.resident {
        let parts = resident::described(&it, &[]);
        facts.insert(
            0,
            ("resident", format!("{}: {parts}", units::bytes(it.bytes))),
        );
    }
    if !facts.is_empty() {
        out.heading("System");
    }
    for (name, text) in facts {
        out.paragraph(&format!("  {name:<15}"), &text);
    }
}

/// The names and values of what the system told, apart from the resident set.
pub(crate) fn facts(system: &System) -> Vec<(&'static str, String)> {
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
