//! `gpu-mappable`: a mappable buffer is used as working memory.

use super::*;
use crate::base::units::bytes;
use crate::query::figures::total;

pub(crate) fn judge(gpu: &Gpu<'_>, makers: &[&Maker]) -> Option<Finding> {
    let working = |it: &&Maker| it.mappable_working.bytes.min(it.most_held.bytes);
    let held = total(makers.iter().map(working));
    (!gpu.device.adapter.integrated && held >= gpu.search.limits.gpu_mappable_bytes.max(1))
        .then_some(())?;
    let evidence = format!(
        "{} of buffers are mappable and also for storage, vertices or indices, which puts them in memory that the host can reach",
        bytes(held)
    );
    let advice =
        "work in a buffer without MAP_READ or MAP_WRITE, and copy to or from a mappable one";
    let sites = makers.iter().map(|maker| maker.site);
    let finding = gpu.finding(Stake::Bytes(held), sites, evidence, advice);
    Some(finding.with_figure("mappable_bytes", held))
}
