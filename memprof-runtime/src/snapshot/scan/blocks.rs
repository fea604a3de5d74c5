//! The live blocks in the order of their addresses, and finding the one that a pointer is in.

use crate::data::limits::SCANNED_BLOCKS;
use crate::data::raw::SiteId;
use crate::ledger::{LEDGER, Tag};
use crate::record::hooks::census::{self, Listed};
use crate::record::malloc;
use crate::store::Scratch;
use crate::sys::inspect::memory::PAGE;
use std::cmp::Reverse;
use std::ops::Range;

/// A position in the list of blocks.
pub(super) type BlockId = u32;

const NO_SITE: u32 = u32::MAX;

/// What is known of a block, or has been worked out.
#[derive(Clone, Copy)]
pub(super) enum Trait {
    /// Its tag and birth are just past its end.
    HasTrailer,
    /// It is not aligned for pointers, like a `String` or a `Vec<f32>`.
    Opaque,
    /// It is in none of the user's figures.
    Uncounted,
    /// It is uncounted because it is memprof's.
    Own,
    /// It starts like the block of an `Rc` or an `Arc`.
    RefCounted,
    /// Likewise, and it has more than one strong reference.
    Shared,
    /// Likewise, and it has one strong reference and no weak one.
    Sole,
    /// It is in a loop that accounts for every reference to its members.
    Sealed,
    PointedTo,
    /// The best pointer to it is a doubtful one.
    WeaklyHeld,
    /// Going from holder to holder leads back to it.
    Looped,
    /// It has its place in the tree of holders.
    Placed,
    /// It is a link of an unreachable cycle of counted references.
    InCycle,
    /// It stands beside its holder, as the nodes of a doubly linked list do.
    Peer,
    /// It retains enough to be shown by itself.
    Heavy,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) start: usize,
    pub(super) size: usize,
    site: u32,
    /// How many blocks its thread had made before it, wrapped around. It needs a trailer.
    pub(super) birth: u16,
    traits: u16,
}

impl Block {
    pub(super) fn new(listed: Listed) -> Self {
        let mut block = Self {
            start: listed.address,
            size: listed.size,
            site: NO_SITE,
            birth: 0,
            traits: 0,
        };
        block.mark_if(Trait::Opaque, listed.is_opaque);
        match listed.tag {
            Some(tag) => block.set_tag(tag),
            None => block.mark(Trait::HasTrailer),
        }
        block
    }

    pub(super) fn set_tag(&mut self, tag: Tag) {
        self.mark_if(Trait::Uncounted, !tag.is_counted());
        self.mark_if(Trait::Own, tag == Tag::OWN);
        let site = LEDGER
            .site_of(tag)
            .filter(|site| site.0 < LEDGER.catalog.site_count());
        self.site = site.map_or(NO_SITE, |site| site.0);
    }

    pub(super) fn site(&self) -> Option<SiteId> {
        (self.site != NO_SITE).then_some(SiteId(self.site))
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.size
    }

    pub(super) fn is(&self, it: Trait) -> bool {
        self.traits & 1 << it as u16 != 0
    }

    pub(super) fn mark(&mut self, it: Trait) {
        self.mark_if(it, true);
    }

    pub(super) fn mark_if(&mut self, it: Trait, holds: bool) {
        self.traits |= u16::from(holds) << it as u16;
    }
}

/// Every live block, in order. No two overlap.
pub(super) fn list() -> Option<Scratch<Block>> {
    let mut blocks = Scratch::default();
    census::each(&mut |listed| blocks.push(Block::new(listed)))?;
    let mut is_whole = true;
    let mut add = |address, size, is_opaque, tag| {
        let listed = Listed {
            address,
            size,
            is_opaque,
            tag: Some(tag),
        };
        is_whole &= blocks.push(Block::new(listed)).is_some();
    };
    malloc::visit_blocks(|address, size, tag| add(address, size as usize, false, tag));
    // A mapping may be reserved and hardly used. It only passes on what it holds.
    malloc::visit_anonymous_mappings(|address, size, _| add(address, size, true, Tag::UNCOUNTED));
    is_whole.then_some(())?;
    blocks.sort_unstable_by_key(|block| (block.start, Reverse(block.size)));
    // An allocator can carve blocks from another, which then gives way to them.
    let mut kept = 0_usize;
    for at in 0..blocks.len() {
        let block = blocks[at];
        if let Some(last) = kept.checked_sub(1).map(|last| &mut blocks[last])
            && last.end() > block.start
        {
            last.size = block.start - last.start;
            kept -= usize::from(last.size == 0);
        }
        blocks[kept] = block;
        kept += 1;
    }
    blocks.truncate(kept);
    (kept <= SCANNED_BLOCKS).then_some(blocks)
}

/// Where the pages that `blocks` begin with are first interrupted, looking no further than `reach`.
pub(super) fn horizon(blocks: &[Block], reach: usize) -> usize {
    let mut end = blocks.first().map_or(0, |block| block.start);
    let limit = end + reach;
    for block in blocks {
        if end >= limit || block.start / PAGE > end.div_ceil(PAGE) {
            break;
        }
        end = block.end();
    }
    end
}

/// Blocks that lie close together, cut into slices of equal length.
#[derive(Clone, Copy)]
struct Region {
    start: usize,
    end: usize,
    /// The logarithm of a slice's length.
    shift: u32,
    first_slice: usize,
}

/// PERF: a search of all blocks would miss the cache twenty times for each pointer.
pub(super) struct Directory {
    regions: Scratch<Region>,
    /// For each slice, the first block that ends at or after its start.
    slices: Scratch<BlockId>,
    pub(super) span: Range<usize>,
}

impl Directory {
    pub(super) fn new(blocks: &[Block]) -> Option<Self> {
        const FAR: usize = 1 << 20;
        let (mut regions, mut slices) = (Scratch::default(), Scratch::default());
        let mut first = 0;
        for near in blocks.chunk_by(|a, b| b.start - a.end() < FAR && a.size.max(b.size) < FAR) {
            let (start, end) = (near[0].start, near[near.len() - 1].end());
            let shift = ((end - start) / near.len()).max(1).ilog2() + 2;
            regions.push(Region {
                start,
                end,
                shift,
                first_slice: slices.len(),
            })?;
            let mut at = 0;
            for slice in 0..=((end - start) >> shift) + 1 {
                while at + 1 < near.len() && near[at].end() < start + (slice << shift) {
                    at += 1;
                }
                slices.push((first + at) as BlockId)?;
            }
            first += near.len();
        }
        let ends = blocks.first().zip(blocks.last());
        Some(Self {
            regions,
            slices,
            span: ends.map_or(0..0, |(first, last)| first.start..last.end() + 1),
        })
    }

    /// The block that `address` is in or, failing that, at the end of.
    #[inline]
    pub(super) fn find(&self, blocks: &[Block], address: usize) -> Option<BlockId> {
        let slice = self.slice(address)?;
        let (low, high) = (self.slices[slice] as usize, self.slices[slice + 1] as usize);
        let after = low + blocks[low..=high].partition_point(|block| block.start <= address);
        let at = after.checked_sub(1)?;
        (address <= blocks[at].end()).then_some(at as BlockId)
    }

    /// PERF: fetches what finding these addresses will read, so that the waits overlap.
    #[inline]
    pub(super) fn prefetch(&self, blocks: &Scratch<Block>, addresses: &[usize]) {
        let near = addresses
            .iter()
            .filter(|address| self.span.contains(address));
        let slices = near.filter_map(|&address| self.slice(address));
        slices.clone().for_each(|slice| self.slices.prefetch(slice));
        for first in slices.map(|slice| self.slices[slice]) {
            blocks.prefetch(first);
            blocks.prefetch(first + 3);
        }
    }

    #[inline]
    fn slice(&self, address: usize) -> Option<usize> {
        let after = self
            .regions
            .partition_point(|region| region.start <= address);
        let region = self
            .regions
            .get(after.checked_sub(1)?)
            .filter(|it| address <= it.end)?;
        Some(region.first_slice + ((address - region.start) >> region.shift))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_agrees_with_a_plain_search() {
        let (mut random, mut address) = (fastrand::Rng::with_seed(1), 4096);
        let mut block = |_| {
            let (gap, size) = (
                random.choice([0, 0, 16, 24, 5000, 3 << 20]),
                random.u32(0..23),
            );
            let (start, size) = (address + gap.unwrap(), random.usize(1..=1 << size));
            address = start + size;
            Block::new(Listed {
                address: start,
                size,
                is_opaque: false,
                tag: None,
            })
        };
        let blocks: Vec<_> = (0..3000).map(&mut block).collect();
        let directory = Directory::new(&blocks).unwrap();
        for block in &blocks {
            let (start, end) = (block.start, block.end());
            for address in [
                start - 1,
                start,
                start + block.size / 2,
                end - 1,
                end,
                end + 1,
            ] {
                let expected = blocks
                    .iter()
                    .rposition(|it| (it.start..=it.end()).contains(&address));
                let found = directory.find(&blocks, address);
                assert_eq!(found.map(|id| id as usize), expected, "{address:#x}");
            }
        }
    }
}
