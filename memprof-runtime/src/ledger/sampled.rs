//! The blocks that have a record of their own: a few of each site's, for their lifetimes; the large
//! ones; and those that the mode `sampled` picks.

use crate::data::raw::{self, SiteId};
use crate::store::atomic::{AtomicU32, fence};
use crate::store::{Arena, Counter, Zeroed};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// What is known of a sampled block.
#[derive(Clone, Copy)]
pub(super) struct SampledBlock {
    pub(super) site: SiteId,
    pub(super) address: usize,
    pub(super) bytes: u64,
    pub(super) first_bytes: u64,
    /// What a sampled block stands for in its counters, in `weight` blocks. Zero if it stands for
    /// itself.
    pub(super) sampled_bytes: u64,
    /// How many blocks it stands for in lifetimes, ages and chains.
    pub(super) weight: u32,
    pub(super) reallocs: u32,
    pub(super) made_ns: u64,
    pub(super) resized_ns: u64,
}

impl SampledBlock {
    /// The blocks and bytes that a block of `size`, with this record or none, has in its counters.
    pub(super) fn counted(record: Option<Self>, size: u64) -> (u64, u64) {
        match record {
            Some(block) if block.sampled_bytes > 0 => (block.weight.into(), block.sampled_bytes),
            _ => (1, size),
        }
    }

    pub(super) fn as_block(&self) -> raw::Block {
        raw::Block {
            site: self.site,
            bytes: self.bytes,
            first_bytes: self.first_bytes,
            resizes: self.reallocs,
            made_ns: self.made_ns,
            resized_ns: (self.reallocs > 0).then_some(self.resized_ns),
            freed_ns: None,
            untouched_bytes: None,
        }
    }
}

/// A record. Whoever owns the block writes it; a snapshot may read it at any time.
pub(super) struct SampledRecord {
    /// The site's id plus one, or zero while the record is unused.
    site: AtomicU32,
    /// A sequence lock, for readers that do not own the block. It is odd during a write.
    sequence: AtomicU32,
    /// The shard whose free list it returns to.
    home: AtomicU32,
    /// The next unused record's id plus one.
    next: AtomicU32,
    weight: AtomicU32,
    reallocs: AtomicU32,
    address: Counter,
    bytes: Counter,
    first_bytes: Counter,
    sampled_bytes: Counter,
    made_ns: Counter,
    resized_ns: Counter,
}

// SAFETY: zero is a number.
unsafe impl Zeroed for SampledRecord {}

impl SampledRecord {
    #[inline(always)]
    pub(super) fn set(&self, block: &SampledBlock) {
        let writing = self.sequence.load(Relaxed) | 1;
        self.sequence.store(writing, Relaxed);
        // A reader that sees any store below also sees the odd number; see `observe`.
        fence(Release);
        self.weight.store(block.weight, Relaxed);
        self.reallocs.store(block.reallocs, Relaxed);
        self.address.set(block.address as u64);
        self.bytes.set(block.bytes);
        self.first_bytes.set(block.first_bytes);
        self.sampled_bytes.set(block.sampled_bytes);
        self.made_ns.set(block.made_ns);
        self.resized_ns.set(block.resized_ns);
        self.site.store(block.site.0 + 1, Release);
        self.sequence.store(writing.wrapping_add(1), Release);
    }

    /// The block, if the record is in use.
    pub(super) fn get(&self) -> Option<SampledBlock> {
        Some(SampledBlock {
            site: SiteId(self.site.load(Acquire).checked_sub(1)?),
            address: self.address.get() as usize,
            bytes: self.bytes.get(),
            first_bytes: self.first_bytes.get(),
            sampled_bytes: self.sampled_bytes.get(),
            weight: self.weight.load(Relaxed),
            reallocs: self.reallocs.load(Relaxed),
            made_ns: self.made_ns.get(),
            resized_ns: self.resized_ns.get(),
        })
    }

    /// The site, the weight and the time of birth of the block at `address`, if it has this record
    /// for its lifetime alone.
    #[inline(always)]
    pub(super) fn only_timing(&self, address: usize) -> Option<(SiteId, u32, u64)> {
        let site = SiteId(self.site.load(Acquire).checked_sub(1)?);
        let more = u64::from(self.reallocs.load(Relaxed)) | self.sampled_bytes.get();
        let weight = self.weight.load(Relaxed);
        (more == 0 && weight > 0 && self.address.get() == address as u64)
            .then(|| (site, weight, self.made_ns.get()))
    }

    /// Like `get`, for a reader that does not own the block. A record that was written meanwhile
    /// could mix two blocks, and is left out.
    pub(super) fn observe(&self) -> Option<SampledBlock> {
        let before = self.sequence.load(Acquire);
        let block = self.get()?;
        fence(Acquire);
        (before & 1 == 0 && self.sequence.load(Relaxed) == before).then_some(block)
    }

    pub(super) fn set_home(&self, shard: u32) {
        self.home.store(shard, Relaxed);
    }

    pub(super) fn home(&self) -> u32 {
        self.home.load(Relaxed)
    }
}

/// A shard's unused records. Any thread gives back, but only the shard takes, so the head cannot
/// be taken and put back between that shard's load and its exchange.
pub(super) struct FreeList(AtomicU32);

impl FreeList {
    pub(super) fn take(
        &self,
        records: &Arena<SampledRecord>,
    ) -> Option<(u32, &'static SampledRecord)> {
        let mut head = self.0.load(Acquire);
        while let Some(id) = head.checked_sub(1) {
            let record = records.get(id)?;
            match self
                .0
                .compare_exchange_weak(head, record.next.load(Relaxed), Acquire, Acquire)
            {
                Ok(_) => return Some((id, record)),
                Err(newer) => head = newer,
            }
        }
        None
    }

    pub(super) fn give_back(&self, id: u32, record: &SampledRecord) {
        record.site.store(0, Relaxed);
        _ = self.0.fetch_update(Release, Relaxed, |head| {
            record.next.store(head, Relaxed);
            Some(id + 1)
        });
    }
}

/// The unused records that a shard gave back to itself. PERF: it takes no locked instruction,
/// which would wait for the cache misses of the stores before it.
#[derive(Default)]
pub(super) struct OwnList(u32);

impl OwnList {
    pub(super) fn take(
        &mut self,
        records: &Arena<SampledRecord>,
    ) -> Option<(u32, &'static SampledRecord)> {
        let id = self.0.checked_sub(1)?;
        let record = records.get(id)?;
        self.0 = record.next.load(Relaxed);
        Some((id, record))
    }

    pub(super) fn give_back(&mut self, id: u32, record: &SampledRecord) {
        record.site.store(0, Relaxed);
        record
            .next
            .store(std::mem::replace(&mut self.0, id + 1), Relaxed);
    }
}
