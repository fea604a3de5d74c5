//! `regrowth`: one line grows its blocks step by step, where one reservation would do.

use super::{Finding, Search, Severity, Stake};
use crate::base::units;
use crate::query::askers::Asker;
use crate::query::buckets::{counted, merged};
use crate::query::figures::total;
use crate::query::percentiles::Percentiles;

pub(super) fn judge(search: &Search<'_>, asker: &Asker<'_>) -> Option<Finding> {
    let limits = search.limits;
    if asker.sums.allocations < limits.regrowth_reallocs
        && asker.sums.allocated_bytes < limits.regrowth_bytes
    {
        return None;
    }
    let reallocs = || asker.sites().filter_map(|site| site.reallocs.as_deref());
    let grown = total(reallocs().map(|it| it.grown));
    let outgrown_bytes = total(reallocs().map(|it| it.outgrown_bytes));
    let lengths = merged(reallocs().map(|it| &it.chain_lengths));
    let sizes = Percentiles::of(&merged(reallocs().map(|it| &it.final_sizes)))?;
    let (chains, length) = (counted(&lengths, |_| true), Percentiles::of(&lengths)?.p50);

    // A chain counts at the line of its last realloc, and earlier lines may have made the others.
    let in_chains = total(
        lengths
            .iter()
            .map(|&(length, count)| length.saturating_mul(count)),
    );
    let steps = if in_chains / 3 > grown / 2 {
        in_chains
    } else {
        grown
    };
    let only_shrinks = grown < total(reallocs().map(|it| it.count)) / 2;
    if only_shrinks || in_chains / 2 < chains || in_chains < grown / 4 {
        return None;
    }
    let totals = asker.totals();
    let steps = steps.min(totals.allocations);
    let mut finding =
        if steps >= limits.regrowth_reallocs && search.matters(asker, steps, totals.allocations) {
            search.about(asker, Stake::Allocations(steps))
        } else if outgrown_bytes >= limits.regrowth_bytes
            && search.matters(asker, outgrown_bytes, totals.allocated_bytes)
        {
            search.about(asker, Stake::Traffic(outgrown_bytes))
        } else {
            return None;
        };
    // A few doublings cost little, however large: the system moves pages without copying them.
    if steps < limits.regrowth_reallocs / 100 {
        finding.severity = Severity::Low;
    }

    let blocks = match chains {
        1 => format!("one block to {}", units::bytes(sizes.p90)),
        _ => format!(
            "about {} blocks, typically {length} times each; nine in ten ended at {} or less",
            units::count(chains),
            units::bytes(sizes.p90)
        ),
    };
    let evidence = format!(
        "{}{} grew {blocks}, and up to {} was copied",
        units::counted(steps, "realloc"),
        asker.inside(),
        units::bytes(outgrown_bytes),
    );
    let reserve = format!("{} bytes", units::count(sizes.p90));
    let advice = match asker.callee() {
        Some(callee) => format!(
            "use a form of {callee} that takes a buffer or a capacity, and give it {reserve}"
        ),
        None => format!(
            "reserve {reserve} at the start, with with_capacity() or reserve() (they count elements, not bytes), or reuse one buffer"
        ),
    };
    Some(
        finding
            .saying(evidence, advice)
            .with_figure("reallocs", steps)
            .with_figure("chains", chains)
            .with_figure("outgrown_bytes", outgrown_bytes)
            .with_figure("reserve_bytes", sizes.p90),
    )
}
