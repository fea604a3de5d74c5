//! Guesses which site a thread needs next, from which one followed the last time.
//!
//! PERF: with very many sites, each lookup by hash is a cache miss, and so are its counters after
//! it. But a program repeats its sequences, and sites get their ids in order of first use. So
//! these entries are read nearly in order, and the next counters can be fetched ahead of time.

use crate::data::raw::SiteId;
use crate::ledger::{LEDGER, Shard, SiteCounters};
use crate::store::{Pages, Zeroed, prefetch};

/// With fewer sites, the lookup by hash stays in the cache.
const FEWEST_SITES: usize = 1 << 12;
const MOST_ENTRIES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    counters: Option<&'static SiteCounters>,
}

// SAFETY: it is a number and an optional reference.
unsafe impl Zeroed for Entry {}

/// For each site of one shard, the key and the counters of the site after it.
pub(crate) struct SitePredictor {
    last: usize,
    /// A power of two of them, or none.
    entries: Pages<Entry>,
}

impl SitePredictor {
    pub(crate) fn new() -> Self {
        Self {
            last: 0,
            entries: Pages::empty(),
        }
    }

    #[inline(always)]
    fn guess(&mut self) -> Option<&mut Entry> {
        let position = self.last & self.entries.len().wrapping_sub(1);
        self.entries.get_mut(position)
    }

    /// The counters of the site with this key: the guess if it is right, or else those of the site
    /// that `find` gives.
    #[inline(always)]
    pub(crate) fn counters(
        &mut self,
        key: u64,
        shard: &mut Shard,
        find: impl FnOnce() -> Option<SiteId>,
    ) -> Option<&'static SiteCounters> {
        let guessed = self.guess().filter(|guess| guess.key == key);
        let counters = match guessed.and_then(|guess| guess.counters) {
            Some(counters) => counters,
            None => self.learn(key, find()?, shard)?,
        };
        self.last = counters.site().map_or(0, SiteId::index);
        if let Some(next) = self.guess() {
            prefetch(next);
        }
        Some(counters)
    }

    /// Has the counters of the guess fetched, while the stack is walked.
    #[inline(always)]
    pub(crate) fn prepare(&mut self) {
        if let Some(next) = self.guess().and_then(|guess| guess.counters) {
            next.prefetch();
        }
    }

    #[inline(always)]
    fn learn(
        &mut self,
        key: u64,
        site: SiteId,
        shard: &mut Shard,
    ) -> Option<&'static SiteCounters> {
        if site.index() >= self.entries.len().max(FEWEST_SITES) {
            self.grow(shard);
        }
        // Shared counters are looked up each time, until the shard has earned its own.
        let counters = shard.counters(site)?;
        if let Some(guess) = self.guess().filter(|_| !counters.is_shared()) {
            *guess = Entry {
                key,
                counters: Some(counters),
            };
        }
        Some(counters)
    }

    #[cold]
    fn grow(&mut self, shard: &mut Shard) {
        let sites = LEDGER.catalog.site_count() as usize;
        let (old, new) = (
            self.entries.len(),
            sites.next_power_of_two().min(MOST_ENTRIES),
        );
        if new > old
            && shard.may_spend((new - old) * size_of::<Entry>(), 1)
            && let Some(mut entries) = Pages::new(new)
        {
            entries[..old].copy_from_slice(&self.entries);
            self.entries = entries;
        }
    }
}
