//! `small-blocks`: one line holds so many small blocks that the allocator's overhead counts.

use super::{Finding, Search, Stake};
use crate::query::askers::Asker;
use crate::query::buckets::{counted, merged, scaled};
use crate::query::figures::total;

/// The most that [`overhead`] gives for a block of eight bytes or more.
pub(super) const MOST_OVERHEAD_BYTES: u64 = 24;

/// What 64-bit glibc adds to a block: a header of 8 bytes, rounding to 16, and 32 at least.
fn overhead(size: u64) -> u64 {
    (size.saturating_add(8 + 15) & !15)
        .max(32)
        .saturating_sub(size)
}

pub(super) fn judge(search: &Search<'_>, asker: &Asker<'_>) -> Option<Finding> {
    let limits = search.limits;
    let (held, when) = asker.most_held();
    let mean_bytes = held.bytes.checked_div(held.blocks)?;
    if !search.profile.recording.is_heap(asker.domain)
        || held.blocks < limits.small_blocks_count
        || mean_bytes > limits.small_blocks_size
    {
        return None;
    }
    let sizes = merged(asker.sites().map(|site| &site.sizes));
    let of_all = sizes
        .iter()
        .map(|&(size, count)| overhead(size).saturating_mul(count));
    let overhead_bytes = match counted(&sizes, |_| true) {
        0 => overhead(mean_bytes).saturating_mul(held.blocks),
        allocations => scaled(total(of_all), held.blocks, allocations),
    };
    if !search.matters(asker, overhead_bytes, asker.totals().peak_bytes) {
        return None;
    }
    let marks = search.marks(asker.domain);
    let evidence = format!(
        "{} blocks of {} on average {when}{}; to their {}, glibc's headers and rounding would add about {}",
        marks.count(held.blocks),
        marks.bytes(mean_bytes),
        asker.inside(),
        marks.bytes(held.bytes),
        marks.bytes(overhead_bytes),
    );
    let is_text = |name: &&str| ["str", "fmt::"].iter().any(|part| name.contains(part));
    let advice = if asker.dependency.is_some() {
        "keep fewer of these values at once, or turn them into a more compact type of your own"
    } else if asker.std_calls().iter().any(is_text) {
        "keep the text in one String and hold ranges of it, intern it, or use a string type that stores short text inline"
    } else {
        "store the values inline, in one Vec or an arena, and refer to them by index"
    };
    let finding = search.about(asker, Stake::Overhead(overhead_bytes));
    Some(
        finding
            .with_error(marks.error_of_blocks(asker, held.blocks))
            .saying(evidence, advice)
            .with_figure("blocks", held.blocks)
            .with_figure("held_bytes", held.bytes),
    )
}
