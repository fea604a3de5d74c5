//! What the tags behind live blocks cost, once the inner allocator has rounded sizes up.
//!
//! Over blocks of many sizes a tag costs its own few bytes on average. But blocks of one size
//! either all have room for it, or all move to the next size class. No allocator tells its classes,
//! so they are measured, as the distance between neighbouring blocks.

use crate::data::limits::LARGE_BLOCK_BYTES;
use crate::data::raw::SiteTotals;
use crate::record::hooks::Hooks;
use crate::store::Lock;
use std::collections::BTreeMap;

/// A size is measured once its live blocks have this many bytes.
const WORTH_MEASURING: u64 = 1 << 20;
const MOST_SIZES: usize = 256;

/// Protects the cost of one tag for each size that was measured.
static MEASURED: Lock<BTreeMap<u64, u64>> = Lock::resetting(BTreeMap::new(), BTreeMap::new);

fn trailer_bytes() -> usize {
    Hooks::current().trailer_bytes()
}

/// To be called as memprof's own code, in `exact`, with the host's sites.
pub(super) fn of<'a>(sites: impl Iterator<Item = &'a SiteTotals>) -> u64 {
    let (mut mixed_blocks, mut blocks_by_size) = (0, BTreeMap::<u64, u64>::new());
    for site in sites.filter(|site| site.live_blocks > 0) {
        let size = site.live_bytes / site.live_blocks;
        if size >= LARGE_BLOCK_BYTES as u64 {
            continue;
        } else if size * site.live_blocks == site.live_bytes {
            *blocks_by_size.entry(size).or_default() += site.live_blocks;
        } else {
            mixed_blocks += site.live_blocks;
        }
    }
    let cost = |(size, blocks): (u64, u64)| {
        let measured = (size * blocks >= WORTH_MEASURING).then(|| cost_of_one(size));
        blocks * measured.flatten().unwrap_or(trailer_bytes() as u64)
    };
    mixed_blocks * trailer_bytes() as u64 + blocks_by_size.into_iter().map(cost).sum::<u64>()
}

fn cost_of_one(size: u64) -> Option<u64> {
    let mut measured = MEASURED.lock();
    if !measured.contains_key(&size) && measured.len() < MOST_SIZES {
        // These blocks get a tag too, so the shorter ones are the program's as they would have been.
        let untagged = (size as usize).checked_sub(trailer_bytes())?;
        let cost = stride(size as usize).zip(stride(untagged));
        let cost = cost.and_then(|(with, without)| with.checked_sub(without));
        measured.insert(size, cost.unwrap_or(trailer_bytes()) as u64);
    }
    measured.get(&size).copied()
}

/// The distance between neighbouring blocks of `size`. `None` if the allocator gave no neighbours.
fn stride(size: usize) -> Option<usize> {
    let count = ((256 << 10) / size.max(1)).clamp(16, 512);
    let mut blocks: Vec<Vec<u8>> = (0..count).map(|_| Vec::with_capacity(size)).collect();
    blocks.sort_unstable_by_key(Vec::as_ptr);
    let gaps = blocks
        .windows(2)
        .map(|pair| pair[1].as_ptr().addr() - pair[0].as_ptr().addr());
    let least = gaps
        .clone()
        .min()
        .filter(|&gap| gap > size && gap < 2 * size + 48)?;
    (gaps.filter(|&gap| gap == least).count() >= 3).then_some(least)
}
