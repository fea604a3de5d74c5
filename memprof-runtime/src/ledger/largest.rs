//! The largest blocks that were freed.

use super::sampled::SampledBlock;
use crate::data::limits::{LARGE_BLOCK_BYTES, LISTED_BLOCKS};
use crate::data::raw::{Block, SiteId};
use crate::store::Lock;
use crate::store::atomic::AtomicU64;
use crate::sys;
use std::sync::atomic::Ordering::Relaxed;

/// Below this size, a block's pages are mostly shared with blocks that came before it.
const INSPECTED_BYTES: u64 = 1 << 20;

/// Describes a block whose memory is still there.
pub(super) fn inspect(block: &SampledBlock) -> Block {
    let inspected = block.address != 0 && block.bytes >= INSPECTED_BYTES;
    Block {
        untouched_bytes: inspected
            .then(|| sys::absent_bytes(block.address, block.bytes as usize))
            .flatten(),
        ..block.as_block()
    }
}

pub(super) struct Largest {
    /// The smallest size in the list, which has zeros until it is full.
    floor: AtomicU64,
    /// Protects the list.
    blocks: Lock<[Block; LISTED_BLOCKS]>,
}

impl Largest {
    const EMPTY: Block = Block {
        site: SiteId(0),
        bytes: 0,
        first_bytes: 0,
        resizes: 0,
        made_ns: 0,
        resized_ns: None,
        freed_ns: None,
        untouched_bytes: None,
    };

    pub(super) const fn new() -> Self {
        Self {
            floor: AtomicU64::new(0),
            blocks: Lock::new([Self::EMPTY; LISTED_BLOCKS]),
        }
    }

    /// Offers a block that is about to be freed.
    pub(super) fn offer(&self, block: &SampledBlock, now_ns: u64) {
        if block.bytes < LARGE_BLOCK_BYTES as u64 || block.bytes <= self.floor.load(Relaxed) {
            return;
        }
        let block = Block {
            freed_ns: Some(now_ns),
            ..inspect(block)
        };
        let mut blocks = self.blocks.lock();
        // The list is a heap with its smallest block on top, which the new one replaces.
        let mut hole = 0;
        if block.bytes > blocks[hole].bytes {
            let children = |parent: usize| 2 * parent + 1..(2 * parent + 3).min(LISTED_BLOCKS);
            while let Some(child) = children(hole).min_by_key(|&child| blocks[child].bytes)
                && blocks[child].bytes < block.bytes
            {
                (blocks[hole], hole) = (blocks[child], child);
            }
            blocks[hole] = block;
            self.floor.store(blocks[0].bytes, Relaxed);
        }
    }

    pub(super) fn read(&self) -> Vec<Block> {
        // Nothing is allocated under the lock, since a free can take it.
        let mut found = Vec::with_capacity(LISTED_BLOCKS);
        found.extend(self.blocks.lock().iter().filter(|block| block.bytes > 0));
        found
    }

    pub(super) fn clear(&self) {
        let mut blocks = self.blocks.lock();
        blocks.fill(Self::EMPTY);
        self.floor.store(0, Relaxed);
    }
}
