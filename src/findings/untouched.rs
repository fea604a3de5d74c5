//! `untouched`: bytes that were asked for and never used, as whole pages or as padding.

use memprof_runtime::raw::{Block, DomainId};

use super::{Finding, Search, Stake};
use crate::base::order::Order;
use crate::base::units;
use crate::query::askers::Asker;
use crate::query::buckets::scaled;

/// Large blocks of one line that were live together.
#[derive(Clone, Copy, Default)]
struct Together {
    blocks: i128,
    bytes: i128,
    untouched_bytes: i128,
}

pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let blocks = search.profile.recording.blocks.iter();
    let lines = search.by_line(blocks.filter(|it| it.untouched_bytes.is_some()), |it| {
        it.site
    });
    let found = lines.filter_map(|(domain, blocks)| pages(search, domain, &blocks));
    let padded = search.askers.iter().filter_map(|it| padding(search, it));
    found.chain(padded).collect()
}

/// From the list of the largest blocks. Each was looked at, so these are not estimates.
fn pages(search: &Search<'_>, domain: DomainId, blocks: &[&Block]) -> Option<Finding> {
    let (profile, limits) = (search.profile, search.limits);
    let worst = worst_moment(blocks);
    let [count, bytes, absent] = [worst.blocks, worst.bytes, worst.untouched_bytes]
        .map(|sum| u64::try_from(sum).unwrap_or(u64::MAX));
    // A page in swap is not resident either.
    let untouched = absent.saturating_sub(profile.process.system.swapped_bytes.unwrap_or(0));
    let finding = search.finding(domain, Stake::Bytes(untouched));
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
            .at(profile, blocks.iter().map(|it| it.site))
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
    events.order_by_key(|&(time_ns, sign, _)| (time_ns, sign));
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

fn padding(search: &Search<'_>, asker: &Asker<'_>) -> Option<Finding> {
    let (held, when) = asker.most_held();
    if held.blocks == 0 {
        return None;
    }
    let padding_bytes = scaled(
        asker.sum(|site| site.padding_bytes),
        held.blocks,
        asker.sums.allocations,
    );
    if padding_bytes < search.limits.padding_bytes
        || padding_bytes < held.bytes / 4
        || !search.matters(asker, padding_bytes, asker.totals().peak_bytes)
    {
        return None;
    }
    let marks = search.marks(asker.domain);
    let evidence = format!(
        "{} blocks of {} in all {when}{}, and their alignment pads them by {}",
        marks.count(held.blocks),
        marks.bytes(held.bytes),
        asker.inside(),
        marks.bytes(padding_bytes),
    );
    let advice = "lower the alignment, or carve these values out of one aligned block";
    let finding = search.about(asker, Stake::Bytes(padding_bytes));
    Some(
        finding
            .with_error(marks.error_of_blocks(asker, held.blocks))
            .saying(evidence, advice)
            .with_figure("blocks", held.blocks)
            .with_figure("held_bytes", held.bytes)
            .with_figure("padding_bytes", padding_bytes),
    )
}
