//! `regrowth`: one line grows its blocks step by step, where one reservation would do.

use memprof_runtime::raw::Histogram;

use super::{Finding, Search, Severity, Stake};
use crate::base::units;
use crate::query::askers::Asker;
use crate::query::buckets::{counted, merged};
use crate::query::figures::total;
use crate::query::percentiles::Percentiles;

/// From this many live blocks on, what is reserved for each adds up.
const MANY_AT_ONCE: u64 = 100;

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
    let sizes = merged(reallocs().map(|it| &it.final_sizes));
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

    let need = match chains {
        1 => of_one_block(search, asker),
        _ => None,
    };
    let need = need.or_else(|| of_many_blocks(asker, &sizes, chains, length))?;
    let evidence = format!(
        "{}{} grew {}, and up to {} was copied",
        units::counted(steps, "realloc"),
        asker.inside(),
        need.grown,
        units::bytes(outgrown_bytes),
    );
    let how = match asker.callee() {
        Some(callee) => {
            format!("if {callee} has a form that takes a buffer or a capacity, use that to")
        }
        None => "use with_capacity() or reserve(), which count elements, to".into(),
    };
    let advice = format!(
        "{how} reserve the final length where you know it{}; that saves copies, but reserving more than is used raises the peak",
        need.advice
    );
    finding
        .figures
        .extend(need.reserve_bytes.map(|it| ("reserve_bytes", it)));
    Some(
        finding
            .saying(evidence, advice)
            .with_figure("reallocs", steps)
            .with_figure("chains", chains)
            .with_figure("outgrown_bytes", outgrown_bytes),
    )
}

/// What the blocks grew to, and what can be reserved for each without raising the peak.
struct Need {
    grown: String,
    advice: String,
    reserve_bytes: Option<u64>,
}

/// The list of the largest blocks has its exact capacity, and the pages that were touched.
fn of_one_block(search: &Search<'_>, asker: &Asker<'_>) -> Option<Need> {
    let mut blocks = search.profile.recording.blocks.iter();
    let block = blocks.find(|it| it.resizes > 0 && asker.ids.contains(&it.site))?;
    let used_bytes = block
        .untouched_bytes
        .map(|it| block.bytes.saturating_sub(it));
    let (capacity, used) = (units::bytes(block.bytes), used_bytes.map(units::bytes));
    Some(Need {
        grown: match &used {
            Some(used) => format!("one block to {capacity}, of which about {used} was used"),
            None => format!("one block to a capacity of {capacity}"),
        },
        advice: used.map_or_else(String::new, |it| format!(" (about {it} in this run)")),
        reserve_bytes: used_bytes,
    })
}

/// Only capacities are known, rounded up. One that nearly every block reaches is safe to reserve.
fn of_many_blocks(asker: &Asker<'_>, sizes: &Histogram, chains: u64, length: u64) -> Option<Need> {
    let reached = |size: u64| counted(sizes, |it| it >= size) >= chains - chains / 10;
    let size = sizes.iter().rev().map(|it| it.0).find(|&it| reached(it))?;
    let about = units::bytes(size);
    let grown = match chains {
        1 => format!("one block to a capacity of about {about}"),
        _ => format!(
            "about {} blocks, typically {length} times each; nine in ten reached a capacity of about {about}",
            units::count(chains)
        ),
    };
    // The line's other blocks never grew, and would be reserved for too.
    let reallocs = asker.sum(|it| it.reallocs.as_ref().map_or(0, |it| it.count));
    let most_grew = asker.sums.allocations.saturating_sub(reallocs) / 3 <= chains / 2;
    let (held, _) = asker.most_held();
    let is_safe = most_grew && (held.blocks < MANY_AT_ONCE || size <= held.bytes / held.blocks);
    let advice = match (is_safe, held.blocks < MANY_AT_ONCE) {
        (true, true) => format!(", or about {about}; or clear() and reuse one buffer"),
        (true, false) => format!(", or about {about}"),
        (false, true) => ", or clear() and reuse one buffer".into(),
        (false, false) => {
            ", but no fixed size, since many of these blocks are live at once and stay small".into()
        }
    };
    Some(Need {
        grown,
        advice,
        reserve_bytes: is_safe.then_some(size),
    })
}
