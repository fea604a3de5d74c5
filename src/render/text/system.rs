//! The section of the text report on the resident set and the system.

use super::writer::Text;
use crate::base::units;
use crate::profile::system::{Load, System};
use crate::render::report::Report;

pub(super) fn section(report: &Report<'_>, out: &mut Text) {
    let mut facts = facts(report.system);
    if let Some(it) = report.resident {
        facts.insert(
            0,
            (
                "resident",
                format!("{}: {}", units::bytes(it.bytes), it.parts()),
            ),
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
