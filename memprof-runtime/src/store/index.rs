//! A hash table that only grows, and that is read without a lock.

use super::{Atomics, Lock, Slots, Zeroed};
use crate::store::atomic::AtomicU64;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A slot is empty while its value is zero.
struct Slot {
    key: AtomicU64,
    value: AtomicU64,
}

// SAFETY: zero is a number.
unsafe impl Zeroed for Slot {}
// SAFETY: both fields are atomic numbers.
unsafe impl Atomics for Slot {}

/// Maps a key to a value that is not zero.
pub(crate) struct Index {
    slots: Slots<Slot>,
    /// Protects adding and growing. It holds the number of entries.
    writer: Lock<usize>,
}

impl Index {
    pub(crate) const fn new() -> Self {
        Self {
            slots: Slots::new(),
            writer: Lock::new(0),
        }
    }

    #[inline(always)]
    fn home(key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize
    }

    /// Finds `key`. While the table grows it can miss an entry; `get_or_add` never does.
    #[inline(always)]
    pub(crate) fn get(&self, key: u64) -> Option<NonZeroU64> {
        self.reader()(key)
    }

    /// `get` for several keys, in the table as it is now.
    #[inline(always)]
    pub(crate) fn reader(&self) -> impl Fn(u64) -> Option<NonZeroU64> + use<> {
        let slots = self.slots.get().unwrap_or_default();
        move |key| {
            let mut position = Self::home(key);
            loop {
                let slot = slots.get(position & slots.len().wrapping_sub(1))?;
                // The value is written last, so a slot that has one has its key. A slot that turns
                // to zeros between the two loads would match the key zero: `stored` keeps keys off it.
                let value = NonZeroU64::new(slot.value.load(Acquire))?;
                if slot.key.load(Relaxed) == Self::stored(key) {
                    return Some(value);
                }
                position += 1;
            }
        }
    }

    #[inline(always)]
    fn stored(key: u64) -> u64 {
        !key
    }

    /// Finds `key`, or adds what `make` gives. `make` runs under this table's lock.
    #[inline]
    pub(crate) fn get_or_add(
        &self,
        key: u64,
        make: impl FnOnce() -> Option<NonZeroU64>,
    ) -> Option<NonZeroU64> {
        self.get(key).or_else(|| self.add(key, make))
    }

    /// Like `get_or_add`, for values that are ids.
    #[inline]
    pub(crate) fn id_or_add(&self, key: u64, make: impl FnOnce() -> Option<u32>) -> Option<u32> {
        let value = self.get_or_add(key, || NonZeroU64::new(u64::from(make()?) + 1))?;
        Some((value.get() - 1) as u32)
    }

    /// Like `get`, for values that are ids.
    #[inline(always)]
    pub(crate) fn id(&self, key: u64) -> Option<u32> {
        Some((self.get(key)?.get() - 1) as u32)
    }

    #[cold]
    fn add(&self, key: u64, make: impl FnOnce() -> Option<NonZeroU64>) -> Option<NonZeroU64> {
        let mut count = self.writer.lock();
        if let Some(value) = self.get(key) {
            return Some(value);
        }
        let slots = match self.slots.get() {
            Some(slots) if *count < slots.len() * 7 / 10 => slots,
            _ => self.slots.grow(|old, new| {
                crate::sys::prefer_huge_pages(new.as_ptr().addr(), size_of_val(new));
                super::budget::charge(size_of_val(new) - size_of_val(old));
                for slot in old {
                    if let Some(value) = NonZeroU64::new(slot.value.load(Relaxed)) {
                        Self::place(new, Self::stored(slot.key.load(Relaxed)), value);
                    }
                }
            })?,
        };
        let value = make()?;
        *count += 1;
        Self::place(slots, key, value);
        Some(value)
    }

    fn place(slots: &[Slot], key: u64, value: NonZeroU64) {
        let mut position = Self::home(key);
        loop {
            let slot = &slots[position & (slots.len() - 1)];
            if slot.value.load(Relaxed) == 0 {
                slot.key.store(Self::stored(key), Relaxed);
                return slot.value.store(value.get(), Release);
            }
            position += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicU32;

    #[test]
    fn racing_threads_make_each_entry_once_while_it_grows() {
        let (index, made) = (Index::new(), AtomicU32::new(0));
        let fill = || -> Vec<_> {
            let id = |key: u64| index.id_or_add(key * 8, || Some(made.fetch_add(1, Relaxed)));
            (0..20_000).map(id).collect()
        };
        let ids = std::thread::scope(|threads| {
            [(); 4]
                .map(|()| threads.spawn(fill))
                .map(|thread| thread.join().unwrap())
        });
        assert_eq!(made.into_inner(), 20_000);
        assert!(ids.iter().all(|other| *other == ids[0]));
        assert_eq!(index.id(3), None);
    }
}
