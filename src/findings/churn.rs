//! `churn`: one line makes many blocks that die young.

use memprof_runtime::raw::{DomainId, Histogram};

use super::{Finding, Search, Stake};
use crate::base::units;
use crate::query::askers::Asker;
use crate::query::buckets::{counted, merged, scaled};
use crate::query::percentiles::Percentiles;

/// Fewer blocks than this are not churn, however large. A large block counts as short-lived if
/// this many of its lifetimes fit into the run.
const FEWEST_BLOCKS: u64 = 100;
/// From this mean size on, a block's cost is in its pages more than in the call.
const LARGE_BYTES: u64 = 16 << 10;

/// The change that suits each way of allocating, by a part of the name of std's function.
const REMEDIES: &[(&[&str], &str)] = &[
    (
        &["fmt::format"],
        "in place of format!, write! straight to where the text goes, or into one String that you clear() and reuse",
    ),
    (
        &["to_string"],
        "in place of to_string(), borrow the text, or write! it into one String that you clear() and reuse",
    ),
    (
        &["clone", "to_owned", "to_vec", "into_owned", "From<&"],
        "borrow in place of this copy, share it with Rc or Arc, or clone_from() into a value that you keep",
    ),
    (
        &["collect", "from_iter"],
        "use the iterator without collect(), or extend() one collection that you clear() and reuse",
    ),
    (
        &["Lines"],
        "in place of lines(), call read_line() with one String that you clear() and reuse",
    ),
    (
        &["boxed::", "sync::Arc", "rc::Rc"],
        "keep the value on the stack, or reuse its box, or take it from a pool or an arena",
    ),
];
const REUSE: &str = "make the buffer once, outside the loop, and clear() it for each use; if it is small, use an array";
const POOL: &str = "keep these blocks and reuse them, or take them from a pool";
const HOST_POOL: &str = "make the buffer once, outside the loop, and clear() it for each use, or take it from a memprof::manage::Pool; it then stays as large as its largest use, which can raise the peak";

pub(super) fn judge(search: &Search<'_>, asker: &Asker<'_>) -> Option<Finding> {
    let limits = search.limits;
    let many = asker.sums.allocations >= limits.churn_allocations;
    if !many && asker.sums.allocated_bytes < limits.churn_bytes {
        return None;
    }
    let recording = &search.profile.recording;
    let run_ns = recording.taken_ns.saturating_sub(recording.since_ns);
    let mean_bytes = asker
        .sums
        .allocated_bytes
        .checked_div(asker.sums.allocations)?;
    let large = mean_bytes >= LARGE_BYTES;
    let young_ns = limits
        .churn_lifetime_ns
        .max(if large { run_ns / FEWEST_BLOCKS } else { 0 });
    let young_ns = young_ns.checked_next_power_of_two().unwrap_or(u64::MAX);

    let lifetimes = merged(asker.sites().map(|site| &site.lifetimes));
    let young = died_young(asker, &lifetimes, young_ns);
    // Blocks that were live together cannot stand in for each other.
    let together = asker.sums.blocks_at_peak.saturating_sub(1);
    let young = young.min(asker.sums.allocations.saturating_sub(together));
    let bytes = scaled(asker.sums.allocated_bytes, young, asker.sums.allocations);
    let per_second = scaled(young, 1_000_000_000, run_ns.max(1));
    let totals = asker.totals();
    let marks = search.marks(asker.domain);
    let (stake, error) = if young >= limits.churn_allocations
        && per_second >= limits.churn_rate
        && search.matters(asker, young, totals.allocations)
    {
        (
            Stake::Allocations(young),
            marks.error_of_blocks(asker, young),
        )
    } else if large
        && young >= FEWEST_BLOCKS
        && bytes >= limits.churn_bytes
        && scaled(bytes, 1_000_000_000, run_ns.max(1))
            >= limits.churn_rate.saturating_mul(LARGE_BYTES)
        && search.matters(asker, bytes, totals.allocated_bytes)
    {
        (Stake::Traffic(bytes), marks.error(bytes, bytes))
    } else {
        return None;
    };

    let median_ns = Percentiles::of(&lifetimes)?.p50;
    let evidence = format!(
        "{} short-lived blocks of {} on average{}; half were freed within {}, and reuse would save {} of all allocations and {} of allocated bytes",
        marks.count(young),
        marks.bytes(mean_bytes),
        asker.inside(),
        units::duration(median_ns),
        units::percent(young.min(totals.allocations), totals.allocations),
        marks.bytes(bytes),
    );
    let finding = search.about(asker, stake);
    Some(
        finding
            .with_error(error)
            .saying(evidence, advice(asker, large))
            .with_figure("blocks", young)
            .with_figure("allocated_bytes", bytes)
            .with_figure("blocks_per_second", per_second)
            .with_figure("median_lifetime_ns", median_ns),
    )
}

/// Lifetimes come from a subsample, so they give the proportion and the exact counts give the
/// number. A block that was last reallocated elsewhere has its lifetime there, and is not counted.
fn died_young(asker: &Asker<'_>, lifetimes: &Histogram, young_ns: u64) -> u64 {
    let timed_young = counted(lifetimes, |ns| ns <= young_ns);
    let timed = counted(lifetimes, |_| true);
    let reallocs = asker.sum(|site| site.reallocs.as_ref().map_or(0, |it| it.count));
    let freed = asker
        .sums
        .allocations
        .saturating_sub(reallocs)
        .saturating_sub(asker.sums.live_blocks);
    if timed < freed / 2 {
        timed_young
    } else {
        scaled(freed, timed_young, timed)
    }
}

fn advice(asker: &Asker<'_>, large: bool) -> String {
    if asker.domain != DomainId::HOST {
        return POOL.into();
    } else if let Some(callee) = asker.callee() {
        return format!(
            "call {callee} less often: keep its result, or use a form of it that fills a buffer of yours"
        );
    }
    let remedy = |name: &str| {
        let named = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        Some(REMEDIES.iter().find(|(parts, _)| named(parts))?.1)
    };
    asker
        .std_calls()
        .into_iter()
        .find_map(remedy)
        .unwrap_or(if large { HOST_POOL } else { REUSE })
        .into()
}
