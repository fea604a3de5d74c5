//! A list that only grows, whose entries never move.

use super::{Zeroed, budget, zeroed_slice};
use crate::store::atomic::{AtomicPtr, AtomicU32};
use crate::sys;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// The length of the first chunk. Each further chunk is twice as long as the one before.
const FIRST: usize = 256;
/// PERF: the budget is one counter for all threads.
const CHARGED_TOGETHER: u32 = 32;
const CHUNKS: usize = 22;
const CAPACITY: u32 = ((FIRST << CHUNKS) - FIRST) as u32;

/// Entries start as zeros and are filled in through atomics. Any thread may add and read at once;
/// a reader that walks the list can meet an entry that is not filled in yet.
pub(crate) struct Arena<T> {
    chunks: [AtomicPtr<T>; CHUNKS],
    len: AtomicU32,
    entries: PhantomData<T>,
}

impl<T: Zeroed + Sync + 'static> Arena<T> {
    pub(crate) const fn new() -> Self {
        Self::starting_at(0)
    }

    /// An arena whose first `reserved` ids are never handed out.
    pub(crate) const fn starting_at(reserved: u32) -> Self {
        Self {
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS],
            len: AtomicU32::new(reserved),
            entries: PhantomData,
        }
    }

    #[inline]
    fn locate(id: u32) -> (usize, usize) {
        let position = id as usize + FIRST;
        let chunk = (position / FIRST).ilog2() as usize;
        (chunk, position - (FIRST << chunk))
    }

    /// Adds a zeroed entry. `None` if the system has no memory.
    pub(crate) fn push(&self) -> Option<(u32, &'static T)> {
        let mut id = self.len.load(Relaxed);
        loop {
            if id >= CAPACITY {
                return None;
            }
            // The chunk comes first, so that every id below the length has memory.
            self.map_chunk(Self::locate(id).0)?;
            match self.len.compare_exchange_weak(id, id + 1, AcqRel, Relaxed) {
                Ok(_) => {
                    if id % CHARGED_TOGETHER == CHARGED_TOGETHER - 1 {
                        budget::charge(CHARGED_TOGETHER as usize * size_of::<T>());
                    }
                    return Some((id, self.get(id)?));
                }
                Err(newer) => id = newer,
            }
        }
    }

    fn map_chunk(&self, chunk: usize) -> Option<()> {
        if self.chunks[chunk].load(Acquire).is_null() {
            let entries = zeroed_slice::<T>(FIRST << chunk)?;
            let bytes = size_of_val(entries);
            let start = entries.as_mut_ptr();
            sys::prefer_huge_pages(start.addr(), bytes);
            // The loser of a race leaves its chunk untouched, where it costs no memory.
            _ = self.chunks[chunk].compare_exchange(ptr::null_mut(), start, AcqRel, Acquire);
        }
        Some(())
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&'static T> {
        let (chunk, offset) = Self::locate(id);
        let start = self.chunks.get(chunk)?.load(Acquire);
        // SAFETY: a chunk that is not null holds `FIRST << chunk` valid entries for good, and
        // `locate` gives an offset below that.
        (!start.is_null()).then(|| unsafe { &*start.add(offset) })
    }

    pub(crate) fn len(&self) -> u32 {
        self.len.load(Acquire)
    }

    /// The entries that exist now.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> {
        let (last, in_last) = Self::locate(self.len());
        let chunks = self.chunks.iter().take(last + 1).enumerate();
        chunks.flat_map(move |(chunk, start)| match start.load(Acquire) {
            start if start.is_null() => &[],
            // SAFETY: as in `get`.
            start => unsafe {
                std::slice::from_raw_parts(
                    start,
                    if chunk == last {
                        in_last
                    } else {
                        FIRST << chunk
                    },
                )
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Counter;

    #[test]
    fn threads_get_distinct_entries_that_stay_put() {
        let arena = Arena::<Counter>::new();
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    for _ in 0..5000 {
                        let (id, entry) = arena.push().unwrap();
                        entry.add(u64::from(id));
                    }
                });
            }
        });
        assert!(arena.iter().map(Counter::get).eq(0..20_000));
    }
}
