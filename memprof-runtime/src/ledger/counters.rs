//! One shard's part of one site's figures.

use super::Tag;
use super::sampled::SampledBlock;
use super::totals::Epoch;
use crate::data::limits::TIMED_STRIDE;
use crate::data::raw::{self, SiteId};
use crate::store::atomic::{AtomicU16, AtomicU32, AtomicU64, fence};
use crate::store::histogram::{Bucket, Histogram, Kind, List, Spare, merge};
use crate::store::random::Random;
use crate::store::{Counter, Guard, Lock, Zeroed, prefetch};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const LIFETIMES: Kind = Kind(0);
const CHAIN_LENGTHS: Kind = Kind(1);
const FINAL_SIZES: Kind = Kind(2);
const NOT_GROWN: Kind = Kind(3);
const PADDING: Kind = Kind(4);

/// Blocks and their bytes. Negative in a shard that frees what other shards allocated.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) blocks: i64,
    pub(super) bytes: i64,
}

struct Pair {
    blocks: Counter,
    bytes: Counter,
}

impl Pair {
    #[inline(always)]
    fn add(&self, blocks: u64, bytes: u64) {
        self.blocks.add(blocks);
        self.bytes.add(bytes);
    }

    fn get(&self) -> Amount {
        Amount {
            blocks: self.blocks.get() as i64,
            bytes: self.bytes.get() as i64,
        }
    }

    fn set(&self, amount: Amount) {
        self.blocks.set(amount.blocks as u64);
        self.bytes.set(amount.bytes as u64);
    }
}

/// Written by one shard alone, or else by any under a lock. PERF: an ordinary allocation or free touches only the first line.
#[repr(C, align(64))]
pub(crate) struct SiteCounters {
    allocated: Pair,
    freed: Pair,
    /// The domain's epoch when the live figures last changed.
    epoch: AtomicU64,
    /// The site's tag, or zero while the counters are being set up.
    tag: AtomicU32,
    /// The blocks that are left untimed before the next timed one.
    countdown: AtomicU16,
    /// What the countdown started from, and the bit `SHARED`.
    skipped: AtomicU16,
    sizes: Histogram,
    at_peak: Pair,
    at_read: Pair,
    /// The count of reallocs, and the bytes that those which grew had before.
    reallocs: Pair,
    rare: List,
}

// SAFETY: null pointers and zeros are valid.
unsafe impl Zeroed for SiteCounters {}

impl SiteCounters {
    const SHARED: u16 = 1 << 15;

    pub(super) fn assign(&self, site: SiteId, shared: bool) {
        self.skipped
            .store(if shared { Self::SHARED } else { 0 }, Relaxed);
        self.tag.store(Tag::of_site(site).0, Release);
    }

    /// Whether every shard may write them.
    #[inline(always)]
    pub(crate) fn is_shared(&self) -> bool {
        self.skipped.load(Relaxed) & Self::SHARED != 0
    }

    /// The right to write. The epoch has to be read after this, so that it never goes back.
    #[inline(always)]
    pub(super) fn write(&self) -> Writer<'_> {
        #[repr(align(64))]
        struct Stripe(Lock<()>);
        /// Each protects the shared counters of some sites. No writer holds two.
        static STRIPES: [Stripe; 64] = [const { Stripe(Lock::new(())) }; 64];

        #[cold]
        fn lock(tag: Tag) -> Guard<'static, ()> {
            STRIPES[tag.0 as usize % STRIPES.len()].0.lock()
        }
        Writer {
            counters: self,
            _turn: self.is_shared().then(|| lock(self.tag())),
        }
    }

    /// The same for counters that are known not to be shared.
    #[inline(always)]
    pub(super) fn write_own(&self) -> Writer<'_> {
        Writer {
            counters: self,
            _turn: None,
        }
    }

    #[inline(always)]
    pub(super) fn tag(&self) -> Tag {
        Tag(self.tag.load(Acquire))
    }

    pub(crate) fn site(&self) -> Option<SiteId> {
        self.tag().site()
    }

    /// Asks the processor to have them in its cache soon.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch(self);
        prefetch(&self.rare);
    }

    pub(super) fn allocations(&self) -> u64 {
        self.allocated.blocks.get()
    }

    fn live(&self) -> Amount {
        let (allocated, freed) = (self.allocated.get(), self.freed.get());
        Amount {
            blocks: allocated.blocks.wrapping_sub(freed.blocks),
            bytes: allocated.bytes.wrapping_sub(freed.bytes),
        }
    }

    #[inline(always)]
    fn catch_up(&self, epoch: Epoch) {
        if self.epoch.load(Relaxed) != epoch.0 {
            self.save(epoch);
        }
    }

    #[inline(never)]
    fn save(&self, epoch: Epoch) {
        let (before, live) = (Epoch(self.epoch.load(Relaxed)), self.live());
        if !before.same_peak(epoch) {
            self.at_peak.set(live);
        }
        if !before.same_read(epoch) {
            self.at_read.set(live);
        }
        self.epoch.store(epoch.0, Release);
        // A reader that sees a later change also sees the new epoch; see `live_at`.
        fence(Release);
    }

    /// What was live when the read `now` began, and at its peak.
    pub(super) fn live_at(&self, now: Epoch) -> (Amount, Amount) {
        let live = self.live();
        fence(Acquire);
        let seen = Epoch(self.epoch.load(Acquire));
        let saved_if = |same: bool, saved: &Pair| if same { saved.get() } else { live };
        let at_read = saved_if(seen.same_read(now), &self.at_read);
        (at_read, saved_if(seen.same_peak(now), &self.at_peak))
    }

    /// Adds the figures of the read `now` to `site`. What is held may wrap below zero meanwhile.
    pub(super) fn add_totals(&self, now: Epoch, site: &mut raw::SiteTotals) {
        let (live, at_peak) = self.live_at(now);
        for (sum, part) in [
            (&mut site.live_blocks, live.blocks),
            (&mut site.live_bytes, live.bytes),
            (&mut site.blocks_at_peak, at_peak.blocks),
            (&mut site.bytes_at_peak, at_peak.bytes),
        ] {
            *sum = sum.wrapping_add_signed(part);
        }
        site.allocations += self.allocated.blocks.get();
        site.allocated_bytes = site
            .allocated_bytes
            .saturating_add(self.allocated.bytes.get());
    }

    /// Adds the other figures to `site`.
    pub(super) fn add_histograms(&self, site: &mut raw::Site) {
        self.sizes
            .read_into(self.allocated.blocks.get(), &mut site.sizes);
        if let count @ 1.. = self.reallocs.blocks.get() {
            let reallocs = site.reallocs.get_or_insert_default();
            reallocs.count += count;
            reallocs.grown += count;
            reallocs.outgrown_bytes = reallocs
                .outgrown_bytes
                .saturating_add(self.reallocs.bytes.get());
        }
        for (kind, bound, count) in self.rare.buckets() {
            if kind == LIFETIMES {
                merge(&mut site.lifetimes, bound, count);
            } else if kind == PADDING {
                site.padding_bytes += count;
            } else {
                let reallocs = site.reallocs.get_or_insert_default();
                match kind {
                    CHAIN_LENGTHS => merge(&mut reallocs.chain_lengths, bound, count),
                    FINAL_SIZES => merge(&mut reallocs.final_sizes, bound, count),
                    _ => reallocs.grown = reallocs.grown.saturating_sub(count),
                }
            }
        }
    }
}

/// Counters that the calling thread may change.
pub(super) struct Writer<'a> {
    counters: &'a SiteCounters,
    _turn: Option<Guard<'static, ()>>,
}

impl std::ops::Deref for Writer<'_> {
    type Target = SiteCounters;

    #[inline(always)]
    fn deref(&self) -> &SiteCounters {
        self.counters
    }
}

impl Writer<'_> {
    /// Counts `blocks` allocations of `size`, which stand for `bytes` in all.
    #[inline(always)]
    pub(super) fn allocate(
        &self,
        epoch: Epoch,
        size: u64,
        blocks: u64,
        bytes: u64,
        spare: &mut Spare,
    ) {
        self.catch_up(epoch);
        self.allocated.add(blocks, bytes);
        self.sizes.add(size, blocks, spare);
    }

    #[inline(always)]
    pub(super) fn release(&self, epoch: Epoch, blocks: u64, bytes: u64) {
        self.catch_up(epoch);
        self.freed.add(blocks, bytes);
    }

    /// Takes over live blocks from another site, which is no allocation.
    pub(super) fn adopt(&self, epoch: Epoch, blocks: u64, bytes: u64) {
        self.release(epoch, blocks.wrapping_neg(), bytes.wrapping_neg());
    }

    /// Counts down to the next timed block. Returns whether this one is left untimed.
    #[inline(always)]
    pub(super) fn skips_timing(&self) -> bool {
        let left = self.countdown.load(Relaxed).checked_sub(1);
        left.inspect(|&left| self.countdown.store(left, Relaxed))
            .is_some()
    }

    /// Starts the next countdown. Returns how many blocks the one that ended it stands for.
    ///
    /// The gaps are random, so that no pattern of the program's can keep in step with them.
    pub(super) fn restart_countdown(&self, random: &mut Random) -> u32 {
        // Most blocks are freed soon, and this one will then need its bucket of lifetimes.
        self.rare.prefetch();
        let skipped = self.skipped.load(Relaxed);
        let weight = u32::from(skipped & !SiteCounters::SHARED) + 1;
        let stride = (self.allocated.blocks.get() / 8).clamp(1, TIMED_STRIDE);
        let skip = random.below(2 * stride - 1) as u16;
        self.countdown.store(skip, Relaxed);
        self.skipped
            .store(skip | skipped & SiteCounters::SHARED, Relaxed);
        weight
    }

    pub(super) fn note_reallocs(
        &self,
        count: u64,
        old_size: u64,
        new_size: u64,
        spare: &mut Spare,
    ) {
        if new_size > old_size {
            self.reallocs.add(count, count.wrapping_mul(old_size));
        } else {
            self.reallocs.add(count, 0);
            self.rare.add(NOT_GROWN, Bucket::of(0), count, spare);
        }
    }

    pub(super) fn note_padding(&self, bytes: u64, spare: &mut Spare) {
        self.rare.add(PADDING, Bucket::of(0), bytes, spare);
    }

    pub(super) fn note_lifetime(&self, ns: u64, weight: u64, spare: &mut Spare) {
        self.rare.add(LIFETIMES, Bucket::coarse(ns), weight, spare);
    }

    pub(super) fn note_chain(&self, block: &SampledBlock, spare: &mut Spare) {
        for (kind, value) in [
            (CHAIN_LENGTHS, block.reallocs.into()),
            (FINAL_SIZES, block.bytes),
        ] {
            (self.rare).add(kind, Bucket::of(value), block.weight.into(), spare);
        }
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
#[test]
fn they_are_two_cache_lines_with_the_hot_fields_in_the_first() {
    assert_eq!(size_of::<SiteCounters>(), 128);
    assert_eq!(std::mem::offset_of!(SiteCounters, sizes), 48);
}
