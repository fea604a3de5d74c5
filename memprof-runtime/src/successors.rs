//! Guesses which site a thread needs next, from which one followed the last time.
//!
//! PERF: with very many sites, each lookup by hash is a cache miss, and so is the site's cell after
//! it. But a program repeats its sequences, and sites get their ids in order of first use. So
//! these entries are read nearly in order, and the next cell can be fetched ahead of time.

use crate::ledger::Cell;
use crate::raw::SiteId;
use crate::store::Zeroed;

const ENTRIES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    cell: Option<&'static Cell>,
}

/// For each site of one shard, the key and the cell of the site after it.
pub(crate) struct Successors {
    last: usize,
    entries: [Entry; ENTRIES],
}

// SAFETY: every field is made of numbers and optional references.
unsafe impl Zeroed for Successors {}

impl Successors {
    /// The cell of the site with this key: the guess if it is right, or else what `find` gives.
    #[inline(always)]
    pub(crate) fn cell(
        &mut self,
        key: u64,
        find: impl FnOnce() -> Option<&'static Cell>,
    ) -> Option<&'static Cell> {
        let guess = &mut self.entries[self.last % ENTRIES];
        if guess.key != key || guess.cell.is_none() {
            *guess = Entry { key, cell: find() };
        }
        let cell = guess.cell?;
        self.last = cell.site().map_or(0, SiteId::index);
        if let Some(next) = self.entries[self.last % ENTRIES].cell {
            next.prefetch();
        }
        Some(cell)
    }
}
