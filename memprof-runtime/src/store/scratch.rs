//! A list for the duration of one scan. It grows without `malloc`, and goes back to the system.

use crate::sys::inspect::memory::{self, PAGE};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The bytes of the entries of the lists that exist, to the next page.
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static MOST_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// What the lists hold now.
pub(super) fn bytes() -> u64 {
    IN_USE.load(Relaxed) as u64
}

/// The most that the lists held together since the last call.
pub(crate) fn take_most_bytes() -> u64 {
    MOST_IN_USE.swap(0, Relaxed) as u64
}

/// Whatever makes it longer gives `None` if the system has no memory.
pub(crate) struct Scratch<T: Copy> {
    start: NonNull<T>,
    len: usize,
    mapped_bytes: usize,
    /// Its share of `IN_USE`.
    used_bytes: usize,
}

// SAFETY: it owns its entries, like a `Vec`.
unsafe impl<T: Copy + Send> Send for Scratch<T> {}

impl<T: Copy> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            start: NonNull::dangling(),
            len: 0,
            mapped_bytes: 0,
            used_bytes: 0,
        }
    }
}

impl<T: Copy> Scratch<T> {
    pub(crate) fn filled(len: usize, value: T) -> Option<Self> {
        let mut list = Self::default();
        list.resize(len, value).map(|()| list)
    }

    #[inline]
    pub(crate) fn push(&mut self, value: T) -> Option<()> {
        self.resize(self.len + 1, value)
    }

    #[inline]
    pub(crate) fn resize(&mut self, len: usize, value: T) -> Option<()> {
        let bytes = len.checked_mul(size_of::<T>())?;
        if bytes > self.used_bytes {
            self.make_room(bytes)?;
        }
        for at in self.len..len {
            // SAFETY: the mapping has room for `len` entries.
            unsafe { self.start.add(at).write(value) };
        }
        self.len = len;
        Some(())
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Asks the processor for an entry that is about to be used. It may be past the end.
    #[inline(always)]
    pub(crate) fn prefetch(&self, at: impl TryInto<usize>) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let entry = self.start.as_ptr().wrapping_add(at.try_into().unwrap_or(0));
        // SAFETY: a prefetch never faults, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(entry.cast()) };
    }

    #[cold]
    fn make_room(&mut self, bytes: usize) -> Option<()> {
        const { assert!(align_of::<T>() <= PAGE && size_of::<T>() > 0) };
        let bytes = bytes.checked_next_multiple_of(PAGE)?;
        if bytes > self.mapped_bytes {
            let old = (self.mapped_bytes > 0).then_some((self.start.cast(), self.mapped_bytes));
            let room = bytes.max(self.mapped_bytes * 2).max(16 * PAGE);
            // SAFETY: the old mapping is this list's, and is replaced by the new one.
            self.start = unsafe { memory::remap(old, room) }?.cast();
            self.mapped_bytes = room;
        }
        let added = bytes - std::mem::replace(&mut self.used_bytes, bytes);
        MOST_IN_USE.fetch_max(IN_USE.fetch_add(added, Relaxed) + added, Relaxed);
        Some(())
    }
}

impl Scratch<u128> {
    /// Zeros, whose pages cost nothing until they are written.
    pub(crate) fn untouched(bytes: usize) -> Option<Self> {
        let mut list = Self::default();
        list.make_room(bytes)?;
        list.len = bytes / size_of::<u128>();
        Some(list)
    }
}

impl<T: Copy> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` entries were written.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Copy> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` entries were written, and the list is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T: Copy> Drop for Scratch<T> {
    fn drop(&mut self) {
        if self.mapped_bytes > 0 {
            IN_USE.fetch_sub(self.used_bytes, Relaxed);
            // SAFETY: the mapping is this list's, which ends here.
            unsafe { memory::unmap(self.start.cast(), self.mapped_bytes) };
        }
    }
}
