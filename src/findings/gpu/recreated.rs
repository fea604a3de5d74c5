//! `gpu-recreated`: a line makes resources anew, where it could keep a few.

use super::*;
use crate::base::units::{bytes, count, counted};
use crate::findings::Severity;
use crate::profile::gpu::READ_BACK_LABEL;
use crate::profile::names::Origin;

pub(crate) fn judge(gpu: &Gpu<'_>, makers: &[&Maker]) -> Option<Finding> {
    let made = summed(makers.iter().map(|maker| maker.states.all()));
    let most = summed(makers.iter().map(|maker| maker.most_held));
    let all_observed = makers
        .iter()
        .all(|maker| maker.states.unobserved.count == 0);
    (all_observed
        && made.count >= gpu.search.limits.gpu_recreated_count.max(1)
        && most.count <= made.count / 5)
        .then_some(())?;
    // A renderer makes a few small resources in each frame, and its user cannot change that.
    let line = Line::of(gpu.search.profile, makers.first()?.site);
    let is_a_librarys = line.via.is_some() || line.location.origin == Origin::Dependency;
    (!is_a_librarys || made.bytes >= gpu.search.limits.churn_bytes).then_some(())?;
    let rounds = makers.iter().map(|maker| maker.rounds).max()?;
    let rounds = if rounds > 1 {
        format!(" over {}", counted(rounds, "submission"))
    } else {
        String::new()
    };
    let evidence = format!(
        "{} of {} in all were made{rounds}, and at most {} existed at once",
        counted(made.count, "resource"),
        bytes(made.bytes),
        count(most.count),
    );
    let advice = match makers[0].label.as_str() {
        READ_BACK_LABEL => {
            "copy into a MAP_READ buffer that you keep or take from a pool (GpuPool), and read that"
        }
        _ if is_a_librarys => {
            "the library makes these anew: keep the object of its that owns them, or ask for its work less often"
        }
        _ => "keep them and write into them again, or take them from a pool (GpuPool)",
    };
    let stake = Stake::Allocations(made.count - most.count);
    let sites = makers.iter().map(|maker| maker.site);
    let mut finding = gpu.finding(stake, sites, evidence, advice);
    if is_a_librarys {
        finding.severity = Severity::Low;
    }
    Some(
        finding
            .with_figure("made", made.count)
            .with_figure("most_at_once", most.count),
    )
}
