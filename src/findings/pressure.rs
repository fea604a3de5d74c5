//! `pressure`: memory use came near the limit of the cgroup or the machine.

use memprof_runtime::raw::DomainId;

use super::finding::{Finding, FindingKind, Severity, Stake};
use super::groups::Group;
use super::thresholds::Thresholds;
use crate::base::units::{bytes, counted, duration, percent};
use crate::profile::Profile;
use crate::profile::system::Pressure;

pub(super) fn find(
    profile: &Profile,
    groups: &[Group<'_>],
    limits: &Thresholds,
) -> Option<Finding> {
    let system = &profile.process.system;
    let load = system.highest_load?;
    let (level, ours) = (load.pressure(), load.resident_bytes?);
    // A small program on a full machine has nothing to change.
    if level < limits.pressure_level || (ours as f64) < limits.share * load.limit_bytes as f64 {
        return None;
    }
    let mut evidence = format!(
        "{level} at {}: {} was in use, {} of {}, {}; this process had {} resident",
        duration(load.time_ns),
        bytes(load.used_bytes),
        percent(load.used_bytes, load.limit_bytes),
        load.limit,
        bytes(load.limit_bytes),
        bytes(ours),
    );
    if let Some((swapped, faults)) = system.swapped_bytes.zip(system.major_faults) {
        let faults = counted(faults, "major page fault");
        evidence += &format!(", and has {} in swap and {faults}", bytes(swapped));
    }
    let mut finding = Finding::new(
        profile,
        FindingKind::Pressure,
        DomainId::HOST,
        Stake::Bytes(ours),
    );
    finding.share = (ours as f64 / load.limit_bytes as f64).min(1.0);
    let mut advice =
        "raise the limit, or hold less at once: the flamegraph of the peak shows what".into();
    let host = groups.iter().filter(|group| group.domain == DomainId::HOST);
    if let Some(largest) = host.max_by_key(|group| group.at_peak.bytes)
        && largest.at_peak.bytes >= ours / 10
    {
        finding = finding.at(profile, largest.busiest);
        advice = format!(
            "raise the limit, or hold less at once by streaming or in smaller batches; start with this line, which held {} at the peak",
            largest.marks().bytes(largest.at_peak.bytes)
        );
    }
    let severity = match level {
        Pressure::Critical | Pressure::High => Severity::High,
        Pressure::Elevated => Severity::Medium,
        Pressure::Moderate | Pressure::Low => Severity::Low,
    };
    Some(
        finding
            .saying(evidence, advice)
            .with_severity(severity)
            .with_figure("used_bytes", load.used_bytes)
            .with_figure("limit_bytes", load.limit_bytes),
    )
}
