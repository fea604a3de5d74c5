//! `gpu-fragmentation`: a GPU's allocator holds far more than it has handed out.

use super::*;
use crate::base::units::{bytes, counted};
use crate::profile::gpu::Layout;
use crate::query::figures::total;

pub(crate) fn judge(gpu: &Gpu<'_>) -> Option<Finding> {
    let now = gpu.device.latest.as_ref().filter(|_| !gpu.device.dropped);
    let readings = now.into_iter().chain(&gpu.device.most_fragmented);
    let layouts = readings.filter_map(|reading| reading.layout.as_ref().ok());
    let layout = layouts.max_by_key(|layout| layout.stranded_bytes)?;
    let stranded = layout.stranded_bytes;
    let enough = gpu.search.limits.gpu_fragmentation_bytes;
    (stranded >= enough.max(layout.reserved_bytes / 5).max(1)).then_some(())?;
    let evidence = format!(
        "of {} reserved, {} was stranded between resources or in mostly empty blocks; the largest of {} was {}",
        bytes(layout.reserved_bytes),
        bytes(stranded),
        counted(layout.holes.count, "hole"),
        bytes(layout.largest_hole_bytes),
    );
    let advice = "make the resources that last together, apart from those that do not, or carve them out of one buffer";
    let sites = survivor(gpu, layout);
    let finding = gpu.finding(Stake::Bytes(stranded), sites, evidence, advice);
    Some(
        finding
            .with_figure("stranded_bytes", stranded)
            .with_figure("holes", layout.holes.count),
    )
}

/// The line whose resources stand in the most free memory.
fn survivor(gpu: &Gpu<'_>, layout: &Layout) -> Option<SiteId> {
    let mut shares = Vec::new();
    for block in &layout.blocks {
        let free = block.bytes.saturating_sub(block.used.bytes);
        let stranded = if block.pins.is_empty() {
            free.saturating_sub(block.largest_hole_bytes)
        } else {
            free
        };
        let sites = block.spans.iter().filter_map(|span| span.site);
        shares.extend(sites.map(|site| (site, stranded / block.spans.len() as u64)));
    }
    let weight = |line: &[&(SiteId, u64)]| total(line.iter().map(|share| share.1));
    let lines = gpu.by_line(&shares, |share| share.0);
    let line = lines.into_iter().max_by_key(|line| weight(line))?;
    (weight(&line) >= layout.stranded_bytes / 10).then(|| line[0].0)
}
