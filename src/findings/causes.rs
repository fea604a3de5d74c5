//! Ranks findings, and leaves one for each cause.

use std::cmp::Ordering;

use super::growth::threads::is_of_threads;
use super::{Finding, FindingKind as Kind, Severity, Stake};
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::managed::Backing;
use crate::query::{askers, gpu};

/// Overhead ranks like an eighth of as many bytes of the program's own.
const OVERHEAD_FACTOR: u64 = 8;

/// The memory that a change would give back, as it counts for the rank. Absent for what costs time
/// instead, and for pressure, which names no cause.
fn memory(finding: &Finding) -> Option<u64> {
    match finding.first_stake {
        _ if finding.kind == Kind::Pressure => None,
        Stake::Bytes(_) => finding.bytes_at_stake,
        Stake::Overhead(bytes) if finding.severity > Severity::Low => Some(bytes / OVERHEAD_FACTOR),
        _ => None,
    }
}

/// Memory comes first, by its bytes and whatever its domain. The rest follows by severity, and then
/// by the share of its domain that each puts at stake.
pub(super) fn by_rank(a: &Finding, b: &Finding) -> Ordering {
    let by_class = (memory(b), b.severity).cmp(&(memory(a), a.severity));
    by_class.then(b.share.total_cmp(&a.share))
}

/// A domain that is carved from the heap shows its faults in the heap too. Its own finding stays.
pub(super) fn without_what_is_carved(profile: &Profile, findings: &mut Vec<Finding>) {
    let domains = &profile.recording.domains;
    let is_carved = |finding: &&Finding| {
        let mut declared = profile.managed.domains.iter();
        declared.any(|it| {
            let name = domains.get(it.domain.index()).map(|domain| &domain.name);
            it.backing == Backing::Heap && name == Some(&finding.domain)
        })
    };
    let cause = |it: &Finding| Some((it.kind, it.function()?.to_owned()));
    let carved: Vec<_> = findings
        .iter()
        .filter(is_carved)
        .filter_map(cause)
        .collect();
    findings.retain(|it| it.domain != "host" || cause(it).is_none_or(|it| !carved.contains(&it)));
}

/// wgpu and the driver keep a little on the heaps for each resource, so that grows with a GPU's leak.
pub(super) fn without_gpu_bookkeeping(profile: &Profile, findings: &mut Vec<Finding>) {
    let is_on_gpu = |it: &Finding| {
        profile
            .gpu
            .devices
            .iter()
            .any(|device| gpu::domain_name(profile, device) == it.domain)
    };
    let growths = findings
        .iter()
        .filter(|it| it.kind == Kind::Growth && is_on_gpu(it));
    let Some(most) = growths.map(Finding::stake).max() else {
        return;
    };
    let is_wgpus = |&&site: &&_| askers::frames(profile, site).any(gpu::is_wgpus);
    findings.retain(|it| {
        let is_small_growth = it.kind == Kind::Growth && !is_on_gpu(it) && it.stake() < most / 20;
        !is_small_growth || it.sites.iter().filter(is_wgpus).count() <= it.sites.len() / 2
    });
}

pub(super) fn one_for_each(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.order_by(by_rank);
    findings.order_by_key(|it| it.kind.precedence());
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        match kept.iter_mut().find(|first| explains(first, &finding)) {
            Some(first) if first.kind == Kind::Growth && finding.kind == Kind::Growth => {
                add_growth(first, &finding);
            }
            Some(first) if first.kind == Kind::Growth && finding.kind == Kind::GpuRetained => {
                first.evidence += &format!("; {}", finding.evidence);
                first.figures.extend(finding.figures);
            }
            Some(_) => {}
            None => kept.push(finding),
        }
    }
    kept.order_by(by_rank);
    kept
}

fn explains(first: &Finding, other: &Finding) -> bool {
    let (Some(a), Some(b)) = (&first.site, &other.site) else {
        return false;
    };
    if first.domain != other.domain || a.function != b.function {
        return false;
    }
    match (first.kind, other.kind) {
        // These two are about the process, and name a line only as the place to start.
        (Kind::Pressure | Kind::Retention, _) => false,
        _ if is_of_threads(first) || is_of_threads(other) => false,
        // One collection grows at several lines, and its entries are made at others.
        (Kind::Growth, Kind::Growth | Kind::Regrowth) | (Kind::Regrowth, Kind::Regrowth) => true,
        // What costs time never stands for memory at the same line.
        _ if memory(first).is_none() && memory(other).is_some() => false,
        (_, kind) => a == b && kind.precedence() > 0,
    }
}

fn add_growth(first: &mut Finding, other: &Finding) {
    let bytes = other.bytes_at_stake.unwrap_or(0);
    first.bytes_at_stake = first.bytes_at_stake.map(|own| own.saturating_add(bytes));
    let errors = first.standard_error.zip(other.standard_error);
    first.standard_error = errors.map(|(a, b)| (a as f64).hypot(b as f64).ceil() as u64);
    first.sites.extend(&other.sites);
    first.sites.sort_unstable();
    first.share = (first.share + other.share).min(1.0);
    if let Some(line) = other.line() {
        let mark = if other.estimated { "~" } else { "" };
        first.evidence += &format!(
            "; line {line} gained {mark}{} too",
            crate::base::units::bytes(bytes)
        );
    }
}
