//! The page's part on each GPU: its tables, and its blocks for the map.

use std::cmp::Reverse;

use serde::Serialize;

use super::symbols::{Named, Symbols};
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{self as stored, Amount, Owner, Span, State};
use crate::query::gpu::legend::{Colour, Legend};
use crate::query::gpu::peak::PeakRow;
use crate::query::gpu::readings::{self, ReadingRow};
use crate::query::gpu::transfers::MoverRow;
use crate::query::gpu::{self, FailureRow, ResourceRow};
use crate::render::words::gpu_words;

/// The page lists this many of a device's resources: the retained, then the largest.
const RESOURCES: usize = 2000;
/// It names what keeps this many of the mostly empty blocks.
const PINNED_BLOCKS: usize = 3;

#[derive(Serialize)]
pub(super) struct Device<'a> {
    domain: &'a str,
    adapter: String,
    evidence: String,
    readings: Vec<Reading<'a>>,
    /// The name of the reading whose map is shown first.
    telling: Option<&'static str>,
    /// A heading, and the resources at the peak.
    peak: Option<(String, Vec<PeakRow<'a>>)>,
    resources: Vec<ResourceRow<'a>>,
    unlisted_resources: usize,
    transfers: Vec<MoverRow<'a>>,
    failed: u64,
    failures: Vec<FailureRow<'a>>,
}

#[derive(Serialize)]
struct Reading<'a> {
    name: &'static str,
    #[serde(flatten)]
    figures: ReadingRow<'a>,
    remarks: Vec<String>,
    legend: Vec<(Colour, &'a str)>,
    blocks: Vec<Block<'a>>,
}

#[derive(Serialize)]
struct Block<'a> {
    bytes: u64,
    used: Amount,
    holes: u64,
    spans: Vec<ShownSpan<'a>>,
}

/// A [`Span`]'s offset, bytes, used bytes, allocations, owner, site, colour and name.
#[derive(Serialize)]
struct ShownSpan<'a>(u64, u64, u64, u64, Owner, Option<Named>, Colour, &'a str);

pub(super) fn devices<'a>(profile: &'a Profile, symbols: &mut Symbols) -> Vec<Device<'a>> {
    let both = profile.gpu.devices.iter().zip(gpu::report(profile).devices);
    let devices = both.map(|(device, report)| {
        let evidence = gpu_words::evidence(&report);
        let mut resources = report.resources;
        let unlisted_resources = resources.len().saturating_sub(RESOURCES);
        resources.order_by_key(|row| Reverse((row.state == State::Retained, row.bytes)));
        resources.truncate(RESOURCES);
        let readings = readings::distinct(device).into_iter();
        let readings = readings.map(|(name, it)| reading(profile, device, name, it, symbols));
        Device {
            domain: report.domain,
            adapter: gpu_words::adapter(report.adapter),
            evidence,
            readings: readings.collect(),
            telling: readings::most_telling(device).map(|(name, _)| name),
            peak: report.peak.map(|it| (gpu_words::peak(&it), it.resources)),
            resources,
            unlisted_resources,
            transfers: report.transfers,
            failed: report.failed,
            failures: report.failures,
        }
    });
    devices.collect()
}

fn reading<'a>(
    profile: &'a Profile,
    device: &stored::Device,
    name: &'static str,
    reading: &'a stored::Reading,
    symbols: &mut Symbols,
) -> Reading<'a> {
    let figures = readings::row(profile, device, reading);
    let no_layout = stored::Layout::default();
    let layout = reading.layout.as_ref().unwrap_or(&no_layout);
    let (blocks, legend) = (&layout.blocks, Legend::of(profile, layout));
    let mut remarks = Vec::new();
    if let Some(gaps) = &figures.fragmentation {
        remarks.push(gpu_words::fragmentation(gaps));
        let pinned = gaps.pinned_blocks.iter().take(PINNED_BLOCKS);
        remarks.extend(pinned.map(gpu_words::pinned_block));
        remarks.dedup();
        if gaps.blocks > blocks.len() as u64 {
            remarks.push(format!("The map has the {} emptiest.", blocks.len()));
        }
    }
    let mut span = |it: &Span| {
        let site = it.site.map(|site| symbols.add(profile.location(site)));
        ShownSpan(
            it.offset,
            it.bytes,
            it.used_bytes,
            it.allocations,
            it.owner,
            site,
            legend.colour(it),
            legend.name(it),
        )
    };
    let blocks = blocks.iter().map(|block| Block {
        bytes: block.bytes,
        used: block.used,
        holes: block.holes,
        spans: block.spans.iter().map(&mut span).collect(),
    });
    Reading {
        name,
        figures,
        remarks,
        blocks: blocks.collect(),
        legend: legend.entries,
    }
}
