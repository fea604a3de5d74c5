//! A reading of a device as a row: the figures side by side, the labels and the fragmentation.

use serde::Serialize;

use super::line::Line;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{Amount, Block, Device, Layout, Reading, Row};

#[derive(Serialize)]
pub(crate) struct ReadingRow<'a> {
    pub time_ns: u64,
    pub requested_bytes: Option<u64>,
    pub retained_bytes: Option<u64>,
    pub allocated_bytes: Option<u64>,
    pub reserved_bytes: Option<u64>,
    pub driver_usage_bytes: Option<u64>,
    pub driver_budget_bytes: Option<u64>,
    /// Why figures are absent.
    pub absent: Vec<&'a str>,
    /// The allocations of tracked resources.
    pub tracked: Option<Amount>,
    /// All other allocations, by label.
    pub others: &'a [Row],
    pub fragmentation: Option<Fragmentation<'a>>,
}

#[derive(Serialize)]
pub(crate) struct Fragmentation<'a> {
    pub blocks: u64,
    pub free_bytes: u64,
    pub holes: u64,
    pub largest_hole_bytes: u64,
    pub mean_hole_bytes: Option<u64>,
    pub stranded_bytes: u64,
    pub pinned_blocks: Vec<PinnedBlock<'a>>,
}

#[derive(Serialize)]
pub(crate) struct PinnedBlock<'a> {
    pub bytes: u64,
    pub used_bytes: u64,
    pub pins: Vec<PinRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct PinRow<'a> {
    pub label: &'a str,
    pub bytes: u64,
    pub site: Option<Line<'a>>,
}

pub(crate) fn row<'a>(
    profile: &'a Profile,
    device: &Device,
    reading: &'a Reading,
) -> ReadingRow<'a> {
    let (layout, driver) = (reading.layout.as_ref(), reading.driver.as_ref());
    let domain = profile.recording.domains.get(device.domain.index());
    let unseen = domain.and_then(|domain| domain.frees_unseen.as_ref());
    let absent = [unseen, layout.err(), driver.err()].into_iter().flatten();
    let (layout, driver) = (layout.ok(), driver.ok());
    ReadingRow {
        time_ns: reading.time_ns,
        requested_bytes: unseen.is_none().then_some(reading.requested_bytes),
        retained_bytes: unseen.is_none().then_some(reading.retained_bytes),
        allocated_bytes: layout.map(|layout| layout.allocated_bytes),
        reserved_bytes: layout.map(|layout| layout.reserved_bytes),
        driver_usage_bytes: driver.map(|driver| driver.usage_bytes),
        driver_budget_bytes: driver.map(|driver| driver.budget_bytes),
        absent: absent.map(String::as_str).collect(),
        tracked: layout.map(|layout| layout.tracked),
        others: layout.map_or(&[], |layout| &layout.others),
        fragmentation: layout.map(|layout| fragmentation(profile, layout)),
    }
}

fn fragmentation<'a>(profile: &'a Profile, layout: &'a Layout) -> Fragmentation<'a> {
    let pinned = layout.blocks.iter().filter(|block| !block.pins.is_empty());
    Fragmentation {
        blocks: layout.block_count,
        free_bytes: layout.holes.bytes,
        holes: layout.holes.count,
        largest_hole_bytes: layout.largest_hole_bytes,
        mean_hole_bytes: layout.holes.bytes.checked_div(layout.holes.count),
        stranded_bytes: layout.stranded_bytes,
        pinned_blocks: pinned.map(|block| pinned_block(profile, block)).collect(),
    }
}

fn pinned_block<'a>(profile: &'a Profile, block: &'a Block) -> PinnedBlock<'a> {
    let pins = block.pins.iter().map(|pin| PinRow {
        label: &pin.label,
        bytes: pin.bytes,
        site: pin.site.map(|site| Line::of(profile, site)),
    });
    PinnedBlock {
        bytes: block.bytes,
        used_bytes: block.used.bytes,
        pins: pins.collect(),
    }
}

/// The readings of a device that differ, each with its name, in the order of time.
pub(crate) fn distinct(device: &Device) -> Vec<(&'static str, &Reading)> {
    let last = if device.dropped {
        "last seen"
    } else {
        "latest"
    };
    let all = [
        ("fullest", &device.fullest),
        ("most fragmented", &device.most_fragmented),
        (last, &device.latest),
    ];
    let figures = |reading: &Reading| {
        let layout = reading.layout.as_ref().ok();
        let allocator = layout.map(|it| (it.allocated_bytes, it.reserved_bytes, it.holes));
        (reading.requested_bytes, reading.retained_bytes, allocator)
    };
    let mut distinct: Vec<(_, &Reading)> = Vec::new();
    for (name, reading) in all {
        let Some(reading) = reading else { continue };
        let same = distinct
            .iter()
            .any(|(_, other)| figures(other) == figures(reading));
        if name == last || (!same && (name == "fullest" || is_fragmented(reading))) {
            distinct.push((name, reading));
        }
    }
    distinct.order_by_key(|(_, reading)| reading.time_ns);
    distinct
}

/// Whether more than alignment and the odd gap is stranded.
fn is_fragmented(reading: &Reading) -> bool {
    let layout = reading.layout.as_ref();
    layout.is_ok_and(|layout| layout.stranded_bytes >= layout.reserved_bytes / 8)
}

/// The reading that says most about a device's blocks, with its name.
#[cfg(feature = "render")]
pub(crate) fn most_telling(device: &Device) -> Option<(&'static str, &Reading)> {
    let fragmented = device
        .most_fragmented
        .as_ref()
        .filter(|reading| is_fragmented(reading));
    let latest = device
        .latest
        .as_ref()
        .filter(|reading| !device.dropped && is_fragmented(reading));
    (fragmented.map(|reading| ("most fragmented", reading)))
        .or(latest.map(|reading| ("latest", reading)))
        .or(device.fullest.as_ref().map(|reading| ("fullest", reading)))
}
