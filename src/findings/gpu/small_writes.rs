//! `gpu-small-writes`: many small writes could be one.

use super::*;
use crate::base::units::{bytes, count, counted};
use crate::findings::Severity;

pub(crate) fn judge(gpu: &Gpu<'_>, movers: &[&Mover]) -> Option<Finding> {
    let mergeable = summed(movers.iter().map(|mover| mover.mergeable));
    let all = summed(movers.iter().map(|mover| mover.traffic.uploaded));
    (mergeable.count >= gpu.search.limits.gpu_small_writes_count
        && mergeable.count >= all.count / 2)
        .then_some(())?;
    let evidence = format!(
        "{} of {}, of {} on average, carried on from the one before in the same buffer and submission; each takes a staging buffer",
        count(mergeable.count),
        counted(all.count, "write"),
        bytes(mergeable.bytes.checked_div(mergeable.count)?),
    );
    let advice = "gather the data and write it once, or fill one write_buffer_with view";
    let sites = movers.iter().map(|mover| mover.site);
    let finding = gpu.finding(Stake::Allocations(mergeable.count), sites, evidence, advice);
    // Staging buffers are not among the domain's allocations, so their share of those says nothing.
    let finding = finding.with_severity(Severity::Medium);
    Some(finding.with_figure("mergeable_writes", mergeable.count))
}
