//! A list of values that are written once, and read without a lock.

use super::atomic::AtomicU32;
use super::{Arena, Lock, Zeroed};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

struct Row<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: a row may hold anything.
unsafe impl<T> Zeroed for Row<T> {}
// SAFETY: one thread moves a value in, and only then do the others share it.
unsafe impl<T: Send + Sync> Sync for Row<T> {}

pub(crate) struct Table<T> {
    rows: Arena<Row<T>>,
    /// How many rows are written.
    len: AtomicU32,
    /// Protects the row after those.
    writer: Lock<()>,
}

impl<T: Send + Sync + 'static> Table<T> {
    pub(crate) const fn new() -> Self {
        Self {
            rows: Arena::new(),
            len: AtomicU32::new(0),
            writer: Lock::new(()),
        }
    }

    /// Returns the value's id. `None` if the system has no memory.
    pub(crate) fn push(&self, value: T) -> Option<u32> {
        let _turn = self.writer.lock();
        let id = self.len.load(Relaxed);
        // A fork can leave a row that was added and not written.
        if self.rows.len() == id {
            self.rows.push()?;
        }
        // SAFETY: the lock is held, and nobody reads the row until the length covers it.
        unsafe { (*self.rows.get(id)?.0.get()).write(value) };
        self.len.store(id + 1, Release);
        Some(id)
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&'static T> {
        let row = (id < self.len()).then(|| self.rows.get(id))??;
        // SAFETY: a row below the length is written, and never changes.
        Some(unsafe { (*row.0.get()).assume_init_ref() })
    }

    pub(crate) fn len(&self) -> u32 {
        self.len.load(Acquire)
    }

    /// The values that exist now, with their ids.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, &'static T)> {
        (0..self.len()).filter_map(|id| Some((id, self.get(id)?)))
    }
}
