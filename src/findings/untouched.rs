//! `untouched`: bytes that were asked for and never used, as whole pages or as padding.

use std::collections::BTreeMap;

use memprof_runtime::raw::{Block, DomainId};

use super::finding::{Finding, FindingKind, Stake};
use super::groups::{Group, scaled};
use super::thresholds::Thresholds;
use crate::base::units;
use crate::profile::Profile;

/// Large blocks of one line that were live together.
#[derive(Clone, Copy, Default)]
struct Together {
    blocks: i128,
    bytes: i128,
    untouched_bytes: i128,
}

/// From the list of the largest blocks. Each was looked at, so these are not estimates.
pub(super) fn pages(profile: &Profile, limits: &Thresholds) -> Vec<Finding> {
    let mut by_location = BTreeMap::<_, Vec<&Block>>::new();
    for block in &profile.recording.blocks {
        if block.untouched_bytes.is_some() {
            let location = profile.location(block.site);
            by_location.entry(location).or_default().push(block);
        }
    }
    let found = by_location
        .values()
        .filter_map(|it| of_line(profile, it, limits));
    found.collect()
}

fn of_line(profile: &Profile, blocks: &[&Block], limits: &Thresholds) -> Option<Finding> {
    let worst = worst_moment(blocks);
    let [count, bytes, absent] = [worst.blocks, worst.bytes, worst.untouched_bytes]
        .map(|sum| u64::try_from(sum).unwrap_or(u64::MAX));
    // A page in swap is not resident either.
    let untouched = absent.saturating_sub(profile.process.system.swapped_bytes.unwrap_or(0));
    let stake = Stake::Bytes(untouched);
    let finding = Finding::new(profile, FindingKind::Untouched, DomainId::HOST, stake);
    // A Vec that grew by doubling leaves up to half unused.
    if untouched < limits.untouched_bytes || untouched <= bytes / 2 || finding.share < limits.share
    {
        return None;
    }
    let evidence = format!(
        "{} of the {} in {} was never touched",
        units::bytes(untouched),
        units::bytes(bytes),
        units::counted(count, "block"),
    );
    let advice = format!(
        "ask for what is used, about {} a block, or let it grow on demand; untouched pages take no RAM, but count against address-space and commit limits",
        units::bytes(bytes.saturating_sub(untouched) / count.max(1)),
    );
    Some(
        finding
            .at(profile, blocks[0].site)
            .saying(evidence, advice)
            .with_figure("blocks", count)
            .with_figure("held_bytes", bytes),
    )
}

/// The moment at which these blocks had the most untouched bytes between them.
fn worst_moment(blocks: &[&Block]) -> Together {
    let mut events = Vec::new();
    for &block in blocks {
        let made_ns = block.resized_ns.unwrap_or(block.made_ns);
        events.push((made_ns, 1, block));
        events.extend(
            block
                .freed_ns
                .map(|ns| (ns.max(made_ns.saturating_add(1)), -1, block)),
        );
    }
    events.sort_by_key(|&(time_ns, sign, _)| (time_ns, sign));
    let (mut now, mut worst) = (Together::default(), Together::default());
    for (_, sign, block) in events {
        now.blocks += sign;
        now.bytes += sign * i128::from(block.bytes);
        now.untouched_bytes += sign * i128::from(block.untouched_bytes.unwrap_or(0));
        if now.untouched_bytes > worst.untouched_bytes {
            worst = now;
        }
    }
    worst
}

pub(super) fn padding(group: &Group<'_>, limits: &Thresholds) -> Option<Finding> {
    let (held, when) = group.most_held();
    if held.blocks == 0 {
        return None;
    }
    let padding_bytes = scaled(
        group.sum(|site| site.padding_bytes),
        held.blocks,
        group.allocations,
    );
    if padding_bytes < limits.padding_bytes
        || padding_bytes < held.bytes / 4
        || !group.matters(padding_bytes, group.totals().peak_bytes, limits)
    {
        return None;
    }
    let marks = group.marks();
    let evidence = format!(
        "{} blocks of {} in all {when}{}, and their alignment pads them by {}",
        marks.count(held.blocks),
        marks.bytes(held.bytes),
        group.inside(),
        marks.bytes(padding_bytes),
    );
    let advice = "lower the alignment, or carve these values out of one aligned block";
    let finding = group.finding(FindingKind::Untouched, Stake::Bytes(padding_bytes));
    Some(
        finding
            .with_error(group.error_of_blocks(held.blocks))
            .saying(evidence, advice)
            .with_figure("blocks", held.blocks)
            .with_figure("held_bytes", held.bytes)
            .with_figure("padding_bytes", padding_bytes),
    )
}
