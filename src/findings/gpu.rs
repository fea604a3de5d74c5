//! Findings about GPU memory.

use std::collections::BTreeMap;

use memprof_runtime::raw::SiteId;

use super::finding::{Finding, FindingKind, Severity, Stake};
use super::thresholds::Thresholds;
use crate::base::units::{bytes, count, counted, duration, percent};
use crate::profile::Profile;
use crate::profile::gpu::{Amount, Device, Layout, Maker, Mover, READ_BACK_LABEL};
use crate::profile::system::Pressure;
use crate::query::gpu;

/// Fewer staging buffers than this are large uploads, not a pile.
const PILE: u64 = 16;

pub(super) fn all(profile: &Profile, thresholds: &Thresholds) -> Vec<Finding> {
    let mut findings = Vec::new();
    for device in &profile.gpu.devices {
        let it = Subject {
            profile,
            device,
            thresholds,
        };
        for makers in it.by_line(&device.makers, |maker| maker.site) {
            findings.extend([
                it.retained(&makers),
                it.recreated(&makers),
                it.mappable(&makers),
            ]);
        }
        for movers in it.by_line(&device.movers, |mover| mover.site) {
            findings.push(it.small_writes(&movers));
        }
        findings.extend([it.staging(), it.fragmentation(), it.pressure()]);
    }
    findings.into_iter().flatten().collect()
}

struct Subject<'a> {
    profile: &'a Profile,
    device: &'a Device,
    thresholds: &'a Thresholds,
}

impl Subject<'_> {
    fn retained(&self, makers: &[&Maker]) -> Option<Finding> {
        let long = |maker: &Maker| {
            let long = maker
                .retained_for
                .iter()
                .filter(|&&(ns, _)| ns >= self.thresholds.gpu_retained_time_ns);
            sum(long.map(|&(_, bytes)| bytes)).min(maker.most_retained_bytes)
        };
        let retained = sum(makers.iter().map(|maker| long(maker)));
        let worst = makers.iter().max_by_key(|maker| long(maker))?;
        let &(longest, _) = worst.retained_for.last()?;
        (retained >= self.thresholds.gpu_retained_bytes.max(1)).then_some(())?;
        let evidence = format!(
            "{} stayed on the GPU after being dropped, some for over {}; it can be held by {}",
            bytes(retained),
            duration(longest),
            gpu::held_by(self.profile, worst.holders, false),
        );
        let advice = "drop what holds it, submit and poll, or call destroy(); if it is meant to stay, keep its handle";
        let finding = self.finding(
            FindingKind::GpuRetained,
            Stake::Bytes(retained),
            Some(worst.site),
            (evidence, advice),
        );
        Some(finding.with_figure("retained_bytes", retained))
    }

    fn recreated(&self, makers: &[&Maker]) -> Option<Finding> {
        let made = total(makers.iter().map(|maker| maker.states.all()));
        let most = total(makers.iter().map(|maker| maker.most_held));
        let all_observed = makers
            .iter()
            .all(|maker| maker.states.unobserved.count == 0);
        (all_observed
            && made.count >= self.thresholds.gpu_recreated_count.max(1)
            && most.count <= made.count / 5)
            .then_some(())?;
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
            _ => "keep them and write into them again, or take them from a pool (GpuPool)",
        };
        let stake = Stake::Allocations(made.count - most.count);
        let finding = self.finding(
            FindingKind::GpuRecreated,
            stake,
            Some(makers[0].site),
            (evidence, advice),
        );
        Some(
            finding
                .with_figure("made", made.count)
                .with_figure("most_at_once", most.count),
        )
    }

    fn mappable(&self, makers: &[&Maker]) -> Option<Finding> {
        let held = sum(makers
            .iter()
            .map(|maker| maker.mappable_working.bytes.min(maker.most_held.bytes)));
        (!self.device.adapter.integrated && held >= self.thresholds.gpu_mappable_bytes.max(1))
            .then_some(())?;
        let evidence = format!(
            "{} of buffers are mappable and also for storage, vertices or indices, which puts them in memory that the host can reach",
            bytes(held)
        );
        let advice =
            "work in a buffer without MAP_READ or MAP_WRITE, and copy to or from a mappable one";
        let finding = self.finding(
            FindingKind::GpuMappable,
            Stake::Bytes(held),
            Some(makers[0].site),
            (evidence, advice),
        );
        Some(finding.with_figure("mappable_bytes", held))
    }

    fn small_writes(&self, movers: &[&Mover]) -> Option<Finding> {
        let mergeable = total(movers.iter().map(|mover| mover.mergeable));
        let all = total(movers.iter().map(|mover| mover.traffic.uploaded));
        (mergeable.count >= self.thresholds.gpu_small_writes_count
            && mergeable.count >= all.count / 2)
            .then_some(())?;
        let evidence = format!(
            "{} of {}, of {} on average, carried on from the one before in the same buffer and submission; each takes a staging buffer",
            count(mergeable.count),
            counted(all.count, "write"),
            bytes(mergeable.bytes.checked_div(mergeable.count)?),
        );
        let advice = "gather the data and write it once, or fill one write_buffer_with view";
        let finding = self.finding(
            FindingKind::GpuSmallWrites,
            Stake::Allocations(mergeable.count),
            Some(movers[0].site),
            (evidence, advice),
        );
        // Staging buffers are not among the domain's allocations, so their share of those says nothing.
        let finding = finding.with_severity(Severity::Medium);
        Some(finding.with_figure("mergeable_writes", mergeable.count))
    }

    fn staging(&self) -> Option<Finding> {
        let staging = self.device.most_staging;
        (staging.count >= PILE && staging.bytes >= self.thresholds.gpu_staging_bytes)
            .then_some(())?;
        let unsubmitted =
            |movers: &[&Mover]| sum(movers.iter().map(|mover| mover.most_unsubmitted.bytes));
        let lines = self.by_line(&self.device.movers, |mover| mover.site);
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
        let finding = self.finding(
            FindingKind::GpuStaging,
            Stake::Bytes(staging.bytes),
            line.map(|movers| movers[0].site),
            (evidence, advice),
        );
        Some(finding.with_figure("staging_bytes", staging.bytes))
    }

    fn fragmentation(&self) -> Option<Finding> {
        let now = self.device.latest.as_ref().filter(|_| !self.device.dropped);
        let readings = now.into_iter().chain(&self.device.most_fragmented);
        let layouts = readings.filter_map(|reading| reading.layout.as_ref().ok());
        let layout = layouts.max_by_key(|layout| layout.stranded_bytes)?;
        let stranded = layout.stranded_bytes;
        (stranded
            >= self
                .thresholds
                .gpu_fragmentation_bytes
                .max(layout.reserved_bytes / 5)
                .max(1))
        .then_some(())?;
        let evidence = format!(
            "of {} reserved, {} was stranded between resources or in mostly empty blocks; the largest of {} was {}",
            bytes(layout.reserved_bytes),
            bytes(stranded),
            counted(layout.holes.count, "hole"),
            bytes(layout.largest_hole_bytes),
        );
        let advice = "make the resources that last together, apart from those that do not, or carve them out of one buffer";
        let finding = self.finding(
            FindingKind::GpuFragmentation,
            Stake::Bytes(stranded),
            self.survivor(layout),
            (evidence, advice),
        );
        Some(
            finding
                .with_figure("stranded_bytes", stranded)
                .with_figure("holes", layout.holes.count),
        )
    }

    /// The line whose resources stand in the most free memory.
    fn survivor(&self, layout: &Layout) -> Option<SiteId> {
        let mut shares = Vec::new();
        for block in &layout.blocks {
            let free = block.bytes.saturating_sub(block.used.bytes);
            let stranded = if block.pins.is_empty() {
                free.saturating_sub(block.largest_hole_bytes)
            } else {
                free
            };
            let sites = block.spans.iter().filter_map(|span| span.site);
            shares.extend(sites.map(|site| (site, stranded / block.spans.len() as u64)));
        }
        let weight = |line: &[&(SiteId, u64)]| sum(line.iter().map(|share| share.1));
        let line = self
            .by_line(&shares, |share| share.0)
            .max_by_key(|line| weight(line))?;
        (weight(&line) >= layout.stranded_bytes / 10).then(|| line[0].0)
    }

    fn pressure(&self) -> Option<Finding> {
        let readings = self.device.fullest.iter().chain(&self.device.latest);
        let drivers = readings.filter_map(|reading| reading.driver.as_ref().ok());
        let driver = drivers
            .filter(|it| it.budget_bytes > 0)
            .max_by_key(|it| Pressure::of(it.usage_bytes, it.budget_bytes))?;
        let (usage, budget) = (driver.usage_bytes, driver.budget_bytes);
        let level = Some(Pressure::of(usage, budget))
            .filter(|&level| level >= self.thresholds.pressure_level)?;
        let evidence = format!(
            "{level}: the driver counted {}, {} of its budget of {}",
            bytes(usage),
            percent(usage, budget),
            bytes(budget)
        );
        let advice = "start with the sites that hold the most at this domain's peak";
        let severity = match level {
            Pressure::Critical | Pressure::High => Severity::High,
            Pressure::Elevated => Severity::Medium,
            Pressure::Moderate | Pressure::Low => Severity::Low,
        };
        let finding = self.finding(
            FindingKind::Pressure,
            Stake::Bytes(usage),
            None,
            (evidence, advice),
        );
        let finding = finding.with_severity(severity);
        Some(
            finding
                .with_figure("used_bytes", usage)
                .with_figure("limit_bytes", budget),
        )
    }

    fn finding(
        &self,
        kind: FindingKind,
        stake: Stake,
        site: Option<SiteId>,
        (evidence, advice): (String, &str),
    ) -> Finding {
        let finding = Finding::new(self.profile, kind, self.device.domain, stake);
        let Some(site) = site else {
            return finding.saying(evidence, advice);
        };
        let via = gpu::Line::of(self.profile, site).via;
        let via = via.map(|via| format!("in {}, ", via.function));
        finding
            .at(self.profile, site)
            .saying(via.unwrap_or_default() + &evidence, advice)
    }

    /// Groups rows by the line of code that their sites are shown as. No group is empty.
    fn by_line<'r, T>(
        &self,
        rows: &'r [T],
        site: fn(&T) -> SiteId,
    ) -> impl Iterator<Item = Vec<&'r T>> {
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            lines
                .entry(gpu::Line::of(self.profile, site(row)))
                .or_default()
                .push(row);
        }
        lines.into_values()
    }
}

fn sum(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}

fn total(amounts: impl Iterator<Item = Amount>) -> Amount {
    let mut total = Amount::default();
    amounts.for_each(|amount| total.merge(amount));
    total
}
