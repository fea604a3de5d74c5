//! A writer's handle on the ledger: every event is recorded through one.

mod find;
mod live;

pub(crate) use live::Pending;

use super::sampled::{FreeList, OwnList, SampledBlock};
use super::totals::Epoch;
use super::{Ledger, SiteCounters, Tag};
use crate::data::limits::{LARGE_BLOCK_BYTES, Limit};
use crate::data::raw::DomainId;
use crate::store::histogram::Spare;
use crate::store::random::Random;
use crate::store::{Pages, Zeroed, budget};
use crate::sys::clock::fast_ns;

/// Where a block is, and how large. Outside the two heaps the address is zero.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) address: usize,
    pub(crate) size: u64,
}

impl Extent {
    /// A block that has no address here.
    pub(crate) fn of_size(size: u64) -> Self {
        Self { address: 0, size }
    }

    #[inline(always)]
    fn is_always_timed(self, domain: DomainId) -> bool {
        let is_on_a_heap = domain == DomainId::HOST || self.address != 0;
        !is_on_a_heap || self.size >= LARGE_BLOCK_BYTES as u64
    }
}

/// What one sampled block stands for.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) counters: &'static SiteCounters,
    pub(crate) blocks: u32,
    pub(crate) bytes: u64,
}

/// The part of a shard that other threads see.
#[repr(align(128))]
pub(super) struct Shared {
    pending: Pending,
    unused_records: FreeList,
}

// SAFETY: zero is a number.
unsafe impl Zeroed for Shared {}

impl Shared {
    #[inline(always)]
    pub(super) fn pending(&self) -> i64 {
        self.pending.get()
    }
}

pub(crate) struct Shard {
    ledger: &'static Ledger,
    shared: &'static Shared,
    /// The counters that are this shard's alone, by the tag of their site.
    counters: Pages<Option<&'static SiteCounters>>,
    /// The rises of the host's live bytes that were published since this was last cleared. A fall
    /// counts as one byte.
    pub(crate) published: u64,
    id: u32,
    /// The other shards' pending bytes when this one last looked.
    others_pending: i64,
    own_unused: OwnList,
    spare: Spare,
    pub(crate) random: Random,
}

impl Shard {
    pub(crate) fn new(ledger: &'static Ledger, seed: u64) -> Option<Self> {
        let (id, shared) = ledger.shards.push()?;
        Some(Self {
            ledger,
            shared,
            counters: Pages::empty(),
            published: 0,
            id,
            others_pending: 0,
            own_unused: OwnList::default(),
            spare: Spare::default(),
            random: Random(seed),
        })
    }

    #[inline(always)]
    fn epoch(&self, domain: DomainId) -> Epoch {
        self.ledger.totals(domain).epoch()
    }

    /// Records a new block at the site of `counters`, and returns its tag.
    #[inline(always)]
    pub(crate) fn allocate(
        &mut self,
        domain: DomainId,
        counters: &'static SiteCounters,
        block: Extent,
    ) -> Tag {
        let size = block.size;
        let writer = counters.write();
        writer.allocate(self.epoch(domain), size, 1, size, &mut self.spare);
        self.shift(domain, size as i64);
        if !block.is_always_timed(domain) && writer.skips_timing() {
            return counters.tag();
        }
        drop(writer);
        self.time(domain, counters, block)
    }

    #[inline(never)]
    fn time(&mut self, domain: DomainId, counters: &'static SiteCounters, block: Extent) -> Tag {
        let weight = if block.is_always_timed(domain) {
            1
        } else {
            counters.write().restart_countdown(&mut self.random)
        };
        self.open_record(counters, block, weight, 0)
            .unwrap_or(counters.tag())
    }

    #[inline(always)]
    fn open_record(
        &mut self,
        counters: &SiteCounters,
        block: Extent,
        weight: u32,
        sampled_bytes: u64,
    ) -> Option<Tag> {
        let site = counters.site()?;
        let records = &self.ledger.sampled;
        let own = self.own_unused.take(records);
        // A small block on a heap has a record only for its lifetime.
        let is_needed =
            sampled_bytes > 0 || block.address == 0 || block.size >= LARGE_BLOCK_BYTES as u64;
        let (id, record) = own
            .or_else(|| self.shared.unused_records.take(records))
            .or_else(|| {
                let added = (is_needed || budget::admits_detail()).then(|| records.push())?;
                added.inspect(|(_, record)| record.set_home(self.id))
            })?;
        record.set(&SampledBlock {
            site,
            address: block.address,
            bytes: block.size,
            first_bytes: block.size,
            sampled_bytes,
            weight,
            reallocs: 0,
            made_ns: fast_ns(),
            resized_ns: 0,
        });
        Some(Tag::of_sampled(id))
    }

    /// Records that `old` became `new` at the site of `counters`, and returns the new tag.
    #[inline]
    pub(crate) fn reallocate(
        &mut self,
        domain: DomainId,
        counters: &'static SiteCounters,
        tag: Tag,
        old: Extent,
        new: Extent,
    ) -> Tag {
        if new.size <= old.size {
            self.look_for_peak(domain);
        }
        let sampled = self.release(domain, tag, old);
        let writer = counters.write();
        writer.allocate(self.epoch(domain), new.size, 1, new.size, &mut self.spare);
        writer.note_reallocs(1, old.size, new.size, &mut self.spare);
        drop(writer);
        self.shift(domain, new.size.wrapping_sub(old.size) as i64);
        match sampled {
            Some(mut block) => {
                (block.address, block.bytes) = (new.address, new.size);
                (block.reallocs, block.resized_ns) = (block.reallocs.saturating_add(1), fast_ns());
                self.move_record(tag, counters, block)
            }
            // It was not picked when it was made, so it stands for no block in the estimates.
            None if new.size >= LARGE_BLOCK_BYTES as u64 => self
                .open_record(counters, new, 0, 0)
                .unwrap_or(counters.tag()),
            None => counters.tag(),
        }
    }

    /// Moves a live block to the site of `counters`, which is no allocation. Returns the new tag.
    pub(crate) fn transfer(
        &mut self,
        domain: DomainId,
        counters: &'static SiteCounters,
        tag: Tag,
        block: Extent,
    ) -> Tag {
        self.look_for_peak(domain);
        self.rename(domain, counters, tag, block)
    }

    /// The same for a block that stays with its holder. If it has just made a peak, its share of
    /// that goes with it.
    pub(crate) fn rename(
        &mut self,
        domain: DomainId,
        counters: &'static SiteCounters,
        tag: Tag,
        block: Extent,
    ) -> Tag {
        let sampled = self.release(domain, tag, block);
        let (blocks, bytes) = SampledBlock::counted(sampled, block.size);
        counters.write().adopt(self.epoch(domain), blocks, bytes);
        sampled.map_or(counters.tag(), |sampled| {
            self.move_record(tag, counters, sampled)
        })
    }

    /// Takes `freed` bytes off a live block, which keeps its tag. If that cuts it in two, the
    /// second part, of `split_off` bytes, has the tag of its site from now on.
    #[cfg(interposes)]
    pub(crate) fn trim(&mut self, domain: DomainId, tag: Tag, freed: u64, split_off: Option<u64>) {
        self.look_for_peak(domain);
        if let Some(counters) = self
            .ledger
            .site_of(tag)
            .and_then(|site| self.counters(site))
        {
            let blocks = u64::from(split_off.is_some()).wrapping_neg();
            counters.write().release(self.epoch(domain), blocks, freed);
        }
        if let Some(record) = self.ledger.record(tag)
            && let Some(block) = record.get()
        {
            let bytes = block.bytes - freed - split_off.unwrap_or(0);
            record.set(&SampledBlock { bytes, ..block });
        }
        self.shift(domain, (freed as i64).wrapping_neg());
    }

    /// Ends a sampled block's life at its site and begins another, before it changes holders.
    pub(crate) fn restart_life(&mut self, tag: Tag) -> Option<()> {
        let record = self.ledger.record(tag)?;
        let (block, made_ns) = (record.get()?, fast_ns());
        self.note_lifetime(&block, made_ns);
        record.set(&SampledBlock { made_ns, ..block });
        Some(())
    }

    /// Returns the counters of the block's site, unless it stands for no block.
    fn note_lifetime(
        &mut self,
        block: &SampledBlock,
        now_ns: u64,
    ) -> Option<&'static SiteCounters> {
        let counters = (block.weight > 0).then(|| self.counters(block.site))??;
        let lifetime_ns = now_ns.saturating_sub(block.made_ns);
        counters
            .write()
            .note_lifetime(lifetime_ns, block.weight.into(), &mut self.spare);
        Some(counters)
    }

    fn move_record(&self, tag: Tag, counters: &SiteCounters, block: SampledBlock) -> Tag {
        if let (Some(record), Some(site)) = (self.ledger.record(tag), counters.site()) {
            record.set(&SampledBlock { site, ..block });
        }
        tag
    }

    /// Records a heap's block in the totals, and at a site only if it is sampled. If it was made by
    /// a realloc, `old` is what it was before. Returns its tag.
    #[inline(always)]
    pub(crate) fn count_allocation(
        &mut self,
        domain: DomainId,
        old: Option<(Tag, Extent)>,
        new: Extent,
        sample: Option<Sample>,
    ) -> Tag {
        let old_size = old.map_or(0, |(_, old)| old.size);
        if let Some((tag, old)) = old {
            self.look_for_peak(domain);
            if self.release(domain, tag, old).is_some() {
                self.close_record(tag);
            }
        }
        let tag = sample.and_then(|sample| {
            let (counters, blocks) = (sample.counters, sample.blocks.into());
            let tag = self.open_record(counters, new, sample.blocks, sample.bytes)?;
            let (writer, epoch) = (counters.write(), self.epoch(domain));
            writer.allocate(epoch, new.size, blocks, sample.bytes, &mut self.spare);
            if old.is_some() {
                writer.note_reallocs(blocks, old_size, new.size, &mut self.spare);
            }
            Some(tag)
        });
        self.shift(domain, new.size.wrapping_sub(old_size) as i64);
        tag.unwrap_or(Tag::PLAIN)
    }

    /// Notes what a block's alignment adds to it.
    #[cold]
    pub(crate) fn note_padding(&mut self, counters: &SiteCounters, bytes: u64) {
        counters.write().note_padding(bytes, &mut self.spare);
    }

    /// Records the free of a counted block whose memory is still there.
    #[inline(always)]
    pub(crate) fn free(&mut self, domain: DomainId, tag: Tag, block: Extent) {
        self.look_for_peak(domain);
        match self.existing_counters(tag) {
            Some(counters) => counters
                .write_own()
                .release(self.epoch(domain), 1, block.size),
            None => self.free_unusual(domain, tag, block),
        }
        self.shift(domain, (block.size as i64).wrapping_neg());
    }

    #[inline(never)]
    fn free_unusual(&mut self, domain: DomainId, tag: Tag, block: Extent) {
        if self.free_timed(domain, tag, block).is_none() {
            self.free_any(domain, tag, block);
        }
    }

    /// PERF: where sites are many, nearly half of all blocks are timed.
    #[inline(always)]
    fn free_timed(&mut self, domain: DomainId, tag: Tag, block: Extent) -> Option<()> {
        let id = tag
            .sampled()
            .filter(|_| block.size < LARGE_BLOCK_BYTES as u64)?;
        let record = (self.ledger.sampled.get(id)).filter(|it| it.home() == self.id)?;
        let (site, weight, made_ns) = record.only_timing(block.address)?;
        let counters = self.existing_counters(Tag::of_site(site))?;
        counters.prefetch();
        let (writer, lifetime_ns) = (counters.write_own(), fast_ns().saturating_sub(made_ns));
        writer.release(self.epoch(domain), 1, block.size);
        writer.note_lifetime(lifetime_ns, weight.into(), &mut self.spare);
        self.own_unused.give_back(id, record);
        Some(())
    }

    #[inline(never)]
    fn free_any(&mut self, domain: DomainId, tag: Tag, block: Extent) {
        let Some(block) = self.release(domain, tag, block) else {
            return;
        };
        let now_ns = fast_ns();
        if let (Some(counters), 1..) = (self.note_lifetime(&block, now_ns), block.reallocs) {
            counters.write().note_chain(&block, &mut self.spare);
        }
        self.ledger.largest.offer(&block, now_ns);
        self.close_record(tag);
    }

    /// Takes a block out of its site's live figures. Returns its record, if it has one.
    #[inline(always)]
    fn release(&mut self, domain: DomainId, tag: Tag, block: Extent) -> Option<SampledBlock> {
        match self.existing_counters(tag) {
            Some(counters) => counters
                .write_own()
                .release(self.epoch(domain), 1, block.size),
            None if tag == Tag::PLAIN => {}
            None => return self.release_unusual(domain, tag, block),
        }
        None
    }

    fn release_unusual(
        &mut self,
        domain: DomainId,
        tag: Tag,
        block: Extent,
    ) -> Option<SampledBlock> {
        let sampled = self.ledger.record(tag).and_then(|record| record.get());
        // A tag that a stray write has changed names no site, or the record of another block.
        let sampled = sampled.filter(|sampled| sampled.address == block.address);
        let site = sampled.map(|sampled| sampled.site).or(tag.site());
        let Some(counters) = site.and_then(|site| self.counters(site)) else {
            match site.and_then(|site| self.ledger.catalog.place(site)) {
                Some(_) => Limit::Lost.pass(),
                None => Limit::ForeignFree.pass(),
            }
            return None;
        };
        let (blocks, bytes) = SampledBlock::counted(sampled, block.size);
        counters.write().release(self.epoch(domain), blocks, bytes);
        sampled
    }

    fn close_record(&mut self, tag: Tag) -> Option<()> {
        let id = tag.sampled()?;
        let record = self.ledger.sampled.get(id)?;
        match record.home() {
            home if home == self.id => self.own_unused.give_back(id, record),
            home => (self.ledger.shards.get(home)?.unused_records).give_back(id, record),
        }
        Some(())
    }
}
