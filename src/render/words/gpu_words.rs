//! The words and sentences about GPU memory that several views share.

use crate::base::units;
use crate::profile::gpu::{Adapter, Amount, Evidence, Kind, Owner, Row, State};
use crate::query::gpu::DeviceReport;
use crate::query::gpu::peak::PeakTable;
use crate::query::gpu::readings::{Fragmentation, PinnedBlock};

pub(crate) fn adapter(adapter: &Adapter) -> String {
    format!(
        "{} ({}, wgpu {})",
        adapter.name, adapter.backend, adapter.wgpu
    )
}

pub(crate) fn label(label: &str) -> &str {
    if label.is_empty() {
        "(no label)"
    } else {
        label
    }
}

pub(crate) fn state(state: State) -> &'static str {
    match state {
        State::Live => "live",
        State::Retained => "retained",
        State::Released => "released",
        State::HandleDropped => "handle dropped",
        State::Unobserved => "end not visible",
    }
}

pub(crate) fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::DeviceLocal => "device-local",
        Kind::Mappable => "mappable",
        Kind::Uniform => "uniform",
        Kind::Texture => "texture",
    }
}

pub(crate) fn row(row: &Row) -> String {
    match row.owner {
        Owner::Untracked => format!("{} (not tracked)", label(&row.label)),
        _ => row.label.clone(),
    }
}

/// `3.00 MiB in 12 buffers`.
pub(crate) fn amount(amount: Amount, noun: &str) -> String {
    format!(
        "{} in {}",
        units::bytes(amount.bytes),
        units::counted(amount.count, noun)
    )
}

/// `at the peak, 1.20 s in: 3.00 MiB in 12 resources`.
pub(crate) fn peak(peak: &PeakTable<'_>) -> String {
    let mut all = peak.live;
    all.merge(peak.retained);
    let (time, all) = (units::duration(peak.time_ns), amount(all, "resource"));
    match peak.retained.bytes {
        0 => format!("at the peak, {time} in: {all}"),
        bytes => format!(
            "at the peak, {time} in: {all}, of which {} was dropped",
            units::bytes(bytes)
        ),
    }
}

pub(crate) fn rate(per_second: f64) -> String {
    match per_second {
        ..100.0 => format!("{per_second:.2}"),
        _ => units::count(per_second as u64),
    }
}

pub(crate) fn fragmentation(gaps: &Fragmentation<'_>) -> String {
    let blocks = units::counted(gaps.blocks, "block");
    let Some(mean) = gaps.mean_hole_bytes else {
        return format!("Nothing is free in {blocks}.");
    };
    format!(
        "Free in {blocks}: {} in {}; the largest is {} and the mean {}.",
        units::bytes(gaps.free_bytes),
        units::counted(gaps.holes, "hole"),
        units::bytes(gaps.largest_hole_bytes),
        units::bytes(mean),
    )
}

pub(crate) fn pinned_block(block: &PinnedBlock<'_>) -> String {
    const NAMED: usize = 3;
    let mut names = Vec::new();
    for pin in &block.pins {
        let site = pin
            .site
            .map(|site| format!(" from {site}"))
            .unwrap_or_default();
        names.push(format!("{}{site}", label(pin.label)));
    }
    names.sort_unstable();
    names.dedup();
    let more = if names.len() > NAMED {
        ", and others"
    } else {
        ""
    };
    names.truncate(NAMED);
    let used = Amount {
        count: block.pins.len() as u64,
        bytes: block.used_bytes,
    };
    let (size, used) = (units::bytes(block.bytes), amount(used, "resource"));
    format!(
        "A block of {size} is kept by {used}: {}{more}.",
        names.join(", ")
    )
}

/// How far the states can be trusted.
pub(crate) fn evidence(report: &DeviceReport<'_>) -> String {
    let (found, lag) = (report.sweeps.releases_found, report.sweeps.longest_lag_ns);
    let how = match report.evidence {
        Evidence::AllocatorReport => "Releases are checked against wgpu's allocator report.",
        Evidence::References => "Releases are checked against wgpu's references.",
        Evidence::Counters => "A release is seen here only if the drop itself causes it.",
        Evidence::None => "Releases cannot be seen here: a dropped handle may still hold memory.",
    };
    let mut text = how.to_owned();
    if found > 0 {
        let (found, lag) = (units::counted(found, "release"), units::duration(lag));
        text += &format!(" Sweeps found {found}, at most {lag} late.");
    }
    let unchecked = report
        .states
        .is_some_and(|states| states.handle_dropped.count > 0);
    if unchecked && report.evidence == Evidence::AllocatorReport {
        text += " Resources that were adopted, or that outlived the device's handle, cannot be.";
    }
    text
}
