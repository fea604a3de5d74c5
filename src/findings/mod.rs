//! Findings: what is worth changing, with the evidence. Each kind has a file of its own.

pub(crate) mod api;
mod causes;
mod churn;
pub(crate) mod finding;
mod gpu;
pub(crate) mod groups;
mod growth;
mod long_scratch;
mod pressure;
mod regrowth;
mod retention;
mod small_blocks;
#[cfg(test)]
mod tests;
pub(crate) mod thresholds;
mod trend;
mod untouched;
mod unused;

use memprof_runtime::raw::Mode;

use crate::profile::Profile;
use finding::Finding;
use thresholds::Thresholds;

/// One for each cause, the most important first.
pub(crate) fn all(profile: &Profile) -> Vec<Finding> {
    let limits = &Thresholds::stored(&profile.process.thresholds);
    let groups = groups::all(profile);
    let mut findings = gpu::all(profile, limits);
    findings.extend(growth::find(profile, limits));
    findings.extend(untouched::pages(profile, limits));
    findings.extend(long_scratch::find(profile, limits));
    findings.extend(unused::find(profile, limits));
    for group in &groups {
        findings.extend(churn::find(profile, group, limits));
        findings.extend(regrowth::find(group, limits));
        findings.extend(small_blocks::find(group, limits));
        findings.extend(untouched::padding(group, limits));
    }
    findings.extend(retention::find(profile, &groups, limits));
    findings.extend(pressure::find(profile, &groups, limits));
    findings.retain(|finding| !limits.off.contains(&finding.kind));
    // One lucky sample of a tiny block stands for tens of thousands.
    findings.retain(|it| {
        it.standard_error
            .is_none_or(|error| error <= it.stake() / 2)
    });
    causes::without_what_is_carved(profile, &mut findings);
    causes::one_for_each(findings)
}

/// Why this profile could not show growth, if the run was too short.
#[cfg(feature = "render")]
pub(crate) fn too_short_for_growth(profile: &Profile) -> Option<String> {
    growth::too_short(profile, &Thresholds::stored(&profile.process.thresholds))
}

/// The kinds that this profile could not show, as `kinds: why`.
pub(crate) fn not_looked_for(profile: &Profile) -> Vec<String> {
    let limits = Thresholds::stored(&profile.process.thresholds);
    let (recording, system) = (&profile.recording, &profile.process.system);
    let mut gaps = Vec::new();
    let too_short = growth::too_short(profile, &limits).map(|why| format!("growth: {why}"));
    match recording.mode {
        Mode::Exact => gaps.extend(too_short),
        Mode::Sampled => {
            gaps.extend(too_short);
            gaps.push("regrowth on the host: it needs MEMPROF_MODE=exact".into());
        }
        mode => gaps.push(format!(
            "growth, churn, regrowth, small-blocks and untouched on the host: mode {} records no sites; they need MEMPROF_MODE=exact",
            mode.name()
        )),
    }
    for domain in &recording.domains {
        let why = domain.frees_unseen.as_ref();
        gaps.extend(why.map(|why| format!("growth and churn on {}: {why}", domain.name)));
    }
    if system.resident_bytes.is_none() {
        gaps.push("retention: the system gave no resident set".into());
    }
    if system.highest_load.is_none() {
        gaps.push("pressure on the host: the system gave no memory limit".into());
    }
    gaps.extend(
        limits
            .off
            .iter()
            .map(|kind| format!("{kind}: it is switched off")),
    );
    gaps
}
