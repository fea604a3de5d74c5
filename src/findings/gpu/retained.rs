//! `gpu-retained`: resources stay on the GPU long after their drop.

use super::*;
use crate::base::units::{bytes, duration};
use crate::query::figures::total;
use crate::query::gpu::keepers::Keepers;

pub(crate) fn judge(gpu: &Gpu<'_>, makers: &[&Maker]) -> Option<Finding> {
    let long_ns = gpu.search.limits.gpu_retained_time_ns;
    let long = |maker: &Maker| {
        let long = maker.retained_for.iter().filter(|it| it.0 >= long_ns);
        total(long.map(|&(_, bytes)| bytes)).min(maker.most_retained_bytes)
    };
    let retained = total(makers.iter().map(|maker| long(maker)));
    let worst = makers.iter().max_by_key(|maker| long(maker))?;
    let &(longest, _) = worst.retained_for.last()?;
    (retained >= gpu.search.limits.gpu_retained_bytes.max(1)).then_some(())?;
    // One helper's resources may be kept in several ways.
    let keepers = Keepers::of(gpu.search.profile, gpu.device);
    let held_by = |it: &&&Maker| keepers.of_retained(it.site, it.holders, long_ns);
    let large = makers
        .iter()
        .filter(|it| long(it) >= long(worst).div_ceil(4));
    let held_by = Vec::from_iter(
        group::rows(large, held_by)
            .into_iter()
            .map(|it| it.0)
            .take(3),
    );
    let evidence = format!(
        "{} stayed on the GPU after being dropped, some for over {}; it can be held by {}",
        bytes(retained),
        duration(longest),
        held_by.join(", or by "),
    );
    let advice = "drop what holds it, submit and poll, or call destroy(); if it is meant to stay, keep its handle";
    let sites = [worst].into_iter().chain(makers).map(|it| it.site);
    let finding = gpu.finding(Stake::Bytes(retained), sites, evidence, advice);
    Some(finding.with_figure("retained_bytes", retained))
}
