//! `pressure`: memory use came near the limit of the cgroup, the machine or a GPU.

use memprof_runtime::raw::DomainId;

use super::{Finding, Search, Severity, Stake};
use crate::base::units::{bytes, counted, duration, percent};
use crate::profile::gpu::Device;
use crate::profile::system::Pressure;

pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let devices = search.profile.gpu.devices.iter();
    let found = devices.filter_map(|device| of_gpu(search, device));
    found.chain(of_host(search)).collect()
}

fn of_host(search: &Search<'_>) -> Option<Finding> {
    let (profile, limits, askers) = (search.profile, search.limits, search.askers);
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
    let mut finding = search.finding(DomainId::HOST, Stake::Bytes(ours));
    finding.share = (ours as f64 / load.limit_bytes as f64).min(1.0);
    let mut advice =
        "raise the limit, or hold less at once: the flamegraph of the peak shows what".into();
    let host = askers.iter().filter(|asker| asker.domain == DomainId::HOST);
    if let Some(largest) = host.max_by_key(|asker| asker.sums.bytes_at_peak)
        && largest.sums.bytes_at_peak >= ours / 10
    {
        finding = finding.at(profile, largest.ids.iter().copied());
        advice = format!(
            "raise the limit, or hold less at once by streaming or in smaller batches; start with this line, which held {} at the peak",
            search
                .marks(DomainId::HOST)
                .bytes(largest.sums.bytes_at_peak)
        );
    }
    let finding = finding.saying(evidence, advice);
    Some(rated(finding, load.used_bytes, load.limit_bytes))
}

fn of_gpu(search: &Search<'_>, device: &Device) -> Option<Finding> {
    let readings = device.fullest.iter().chain(&device.latest);
    let drivers = readings.filter_map(|reading| reading.driver.as_ref().ok());
    let driver = drivers
        .filter(|it| it.budget_bytes > 0)
        .max_by_key(|it| Pressure::of(it.usage_bytes, it.budget_bytes))?;
    let (usage, budget) = (driver.usage_bytes, driver.budget_bytes);
    let level =
        Some(Pressure::of(usage, budget)).filter(|&level| level >= search.limits.pressure_level)?;
    let evidence = format!(
        "{level}: the driver counted {}, {} of its budget of {}",
        bytes(usage),
        percent(usage, budget),
        bytes(budget)
    );
    let advice = "start with the sites that hold the most at this domain's peak";
    let finding = search.finding(device.domain, Stake::Bytes(usage));
    Some(rated(finding.saying(evidence, advice), usage, budget))
}

fn rated(finding: Finding, used_bytes: u64, limit_bytes: u64) -> Finding {
    let severity = match Pressure::of(used_bytes, limit_bytes) {
        Pressure::Critical | Pressure::High => Severity::High,
        Pressure::Elevated => Severity::Medium,
        Pressure::Moderate | Pressure::Low => Severity::Low,
    };
    finding
        .with_severity(severity)
        .with_figure("used_bytes", used_bytes)
        .with_figure("limit_bytes", limit_bytes)
}
