//! `gpu-staging`: staging memory for uploads piles up.

use super::*;
use crate::base::units::{bytes, counted};
use crate::query::figures::total;

/// Fewer staging buffers than this are large uploads, not a pile.
const PILE: u64 = 16;

pub(crate) fn judge(gpu: &Gpu<'_>) -> Option<Finding> {
    let staging = gpu.device.most_staging;
    (staging.count >= PILE && staging.bytes >= gpu.search.limits.gpu_staging_bytes).then_some(())?;
    let unsubmitted =
        |movers: &[&Mover]| total(movers.iter().map(|mover| mover.most_unsubmitted.bytes));
    let lines = gpu.movers().into_iter();
    let line = lines.max_by_key(|movers| unsubmitted(movers));
    // Uploads that were not tracked have no site, and a small tracked one is not to blame.
    let line = line.filter(|movers| unsubmitted(movers) >= staging.bytes / 4);
    let share = line.as_ref().map(|movers| {
        format!(
            "; this line uploaded {} between two submissions",
            bytes(unsubmitted(movers))
        )
    });
    let evidence = format!(
        "wgpu held {} in {} for uploads{}",
        bytes(staging.bytes),
        counted(staging.count, "staging buffer"),
        share.unwrap_or_default(),
    );
    let advice = "submit and poll every few uploads, so that their staging is freed";
    let sites = line.iter().flatten().map(|mover| mover.site);
    let finding = gpu.finding(Stake::Bytes(staging.bytes), sites, evidence, advice);
    Some(finding.with_figure("staging_bytes", staging.bytes))
}
