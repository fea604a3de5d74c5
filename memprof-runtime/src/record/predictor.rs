//! Guesses which site a thread needs next, from which one followed the last time.
//!
//! PERF: with very many sites, each lookup by hash is a cache miss, and so are its counters after
//! it. But a program repeats its sequences, and sites get their ids in order of first use. So
//! these entries are read nearly in order, and the next counters can be fetched ahead of time.

use crate::data::raw::SiteId;
use crate::ledger::SiteCounters;
use crate::store::Zeroed;

const ENTRIES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    counters: Option<&'static SiteCounters>,
}

/// For each site of one shard, the key and the counters of the site after it.
pub(crate) struct SitePredictor {
    last: usize,
    entries: [Entry; ENTRIES],
}

// SAFETY: every field is made of numbers and optional references.
unsafe impl Zeroed for SitePredictor {}

impl SitePredictor {
    /// The counters of the site with this key: the guess if it is right, or else what `find` gives.
    #[inline(always)]
    pub(crate) fn counters(
        &mut self,
        key: u64,
        find: impl FnOnce() -> Option<&'static SiteCounters>,
    ) -> Option<&'static SiteCounters> {
        let guess = &mut self.entries[self.last % ENTRIES];
        if guess.key != key || guess.counters.is_none() {
            *guess = Entry {
                key,
                counters: find(),
            };
        }
        let counters = guess.counters?;
        self.last = counters.site().map_or(0, SiteId::index);
        if let Some(next) = self.entries[self.last % ENTRIES].counters {
            next.prefetch();
        }
        Some(counters)
    }
}
