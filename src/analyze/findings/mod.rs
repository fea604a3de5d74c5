//! Findings: what is worth changing, with the evidence. Each kind has a file of its own.

pub(crate) mod api;
pub(crate) mod finding;
pub(crate) mod thresholds;

use super::gpu_findings;
use crate::profile::Profile;
use finding::Finding;
use thresholds::Thresholds;

/// By severity, and then by the share of its domain that each puts at stake.
pub(crate) fn all(profile: &Profile) -> Vec<Finding> {
    let thresholds = Thresholds::stored(&profile.process.thresholds);
    let mut findings = gpu_findings::all(profile, &thresholds);
    findings.retain(|finding| !thresholds.off.contains(&finding.kind));
    findings.sort_by(|a, b| {
        b.severity
            .cmp(&a.severity)
            .then(b.share.total_cmp(&a.share))
    });
    findings
}
