//! Zeroed memory from the system, and the account of how much of it is in use.

#[cfg(all(test, loom))]
use super::model::{discard, map};
use crate::store::atomic::AtomicPtr;
use crate::sys;
#[cfg(not(all(test, loom)))]
use crate::sys::{discard, map};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// A type that can live in fresh pages.
///
/// # Safety
///
/// All-zero bytes must be a valid value.
pub(crate) unsafe trait Zeroed {}

/// A type that may turn to zeros, a word at a time, behind a shared reference.
///
/// # Safety
///
/// Every field must be an atomic, and any mixture of old values and zeros must be valid.
pub(crate) unsafe trait Atomics: Zeroed + Sync {}

// SAFETY: zero is a number.
unsafe impl Zeroed for u8 {}
// SAFETY: a zeroed `Option<&T>` is `None`.
unsafe impl<T> Zeroed for Option<&T> {}
// SAFETY: an array is its elements.
unsafe impl<T: Zeroed, const N: usize> Zeroed for [T; N] {}

/// The start and length of each mapping, so that what is resident can be measured.
static MAPPINGS: [(AtomicUsize, AtomicUsize); 1 << 14] =
    [const { (AtomicUsize::new(0), AtomicUsize::new(0)) }; 1 << 14];
static MAPPING_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The bytes of the mappings that did not fit in the list.
static UNLISTED_BYTES: AtomicU64 = AtomicU64::new(0);

/// Maps `len` zeroed values for good. Pages cost nothing until they are written.
pub(crate) fn zeroed_slice<T: Zeroed>(len: usize) -> Option<&'static mut [T]> {
    const { assert!(align_of::<T>() <= 4096) };
    let bytes = len.checked_mul(size_of::<T>())?.max(1);
    let start = map(bytes)?;
    match MAPPINGS.get(MAPPING_COUNT.fetch_add(1, Relaxed)) {
        Some((address, length)) => {
            address.store(start.addr().get(), Relaxed);
            length.store(bytes, Release);
        }
        None => _ = UNLISTED_BYTES.fetch_add(bytes as u64, Relaxed),
    }
    // SAFETY: the mapping is new, zeroed, page-aligned, long enough and never unmapped.
    Some(unsafe { std::slice::from_raw_parts_mut(start.as_ptr().cast(), len) })
}

/// Maps one zeroed value for good.
pub(crate) fn zeroed<T: Zeroed>() -> Option<&'static mut T> {
    zeroed_slice(1)?.first_mut()
}

/// A zeroed slice of one thread's own. It counts in the budget, and gives its pages back when it
/// is dropped.
pub(crate) struct Pages<T: 'static>(&'static mut [T]);

impl<T: Zeroed> Pages<T> {
    pub(crate) fn new(len: usize) -> Option<Self> {
        let slice = zeroed_slice(len)?;
        super::budget::charge(size_of_val(slice));
        Some(Self(slice))
    }

    pub(crate) fn empty() -> Self {
        Self(&mut [])
    }
}

impl<T> std::ops::Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0
    }
}

impl<T> std::ops::DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0
    }
}

impl<T> Drop for Pages<T> {
    fn drop(&mut self) {
        super::budget::refund(size_of_val(self.0));
        // SAFETY: the slice is empty or one whole mapping, and is not used again.
        unsafe { discard(self.0.as_mut_ptr().cast(), size_of_val(self.0)) };
    }
}

/// The whole pages of the mappings that are listed.
pub(crate) fn mapped_ranges() -> impl Iterator<Item = std::ops::Range<usize>> {
    let listed = MAPPINGS.iter().take(MAPPING_COUNT.load(Relaxed));
    listed.map(|(address, length)| {
        let (length, start) = (length.load(Acquire), address.load(Relaxed));
        start..start + length.next_multiple_of(sys::page_size())
    })
}

/// The resident bytes of all mappings, or their whole size where the system cannot tell.
pub(crate) fn resident_bytes() -> u64 {
    let resident = mapped_ranges()
        .map(|it| it.len() as u64 - sys::absent_bytes(it.start, it.len()).unwrap_or(0));
    #[cfg(scans)]
    let resident = resident.chain([super::scratch::bytes()]);
    resident.sum::<u64>() + UNLISTED_BYTES.load(Relaxed)
}

/// The slots of a hash table: a power-of-two slice that is replaced in one atomic step.
pub(crate) struct Slots<T> {
    /// The page-aligned start, with the logarithm of the length in its low bits.
    tagged: AtomicPtr<u8>,
    slots: PhantomData<T>,
}

impl<T: Atomics + 'static> Slots<T> {
    const LOG_BITS: usize = 63;
    const FEWEST: usize = if cfg!(all(test, loom)) { 2 } else { 256 };

    pub(crate) const fn new() -> Self {
        Self {
            tagged: AtomicPtr::new(ptr::null_mut()),
            slots: PhantomData,
        }
    }

    /// The current slots, if there are any yet.
    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static [T]> {
        let tagged = NonNull::new(self.tagged.load(Acquire))?.as_ptr();
        let start = tagged.map_addr(|address| address & !Self::LOG_BITS);
        let len = 1 << (tagged.addr() & Self::LOG_BITS);
        // SAFETY: `grow` stored the start and length of a slice that is never unmapped.
        Some(unsafe { std::slice::from_raw_parts(start.cast(), len) })
    }

    /// Doubles the slots, after `refill` has copied the old ones into the new. Callers take turns.
    ///
    /// A reader that still looks at the old slots may see them turn to zeros.
    pub(crate) fn grow(&self, refill: impl FnOnce(&[T], &[T])) -> Option<&'static [T]> {
        let old = self.get().unwrap_or(&[]);
        let new: &[T] = zeroed_slice((old.len() * 2).max(Self::FEWEST))?;
        refill(old, new);
        let start = new.as_ptr().cast::<u8>().cast_mut();
        let tagged = start.map_addr(|address| address | new.len().ilog2() as usize);
        self.tagged.store(tagged, Release);
        // SAFETY: `old` is one whole mapping (or empty), and `T` may turn to zeros.
        unsafe { discard(old.as_ptr().cast(), size_of_val(old)) };
        Some(new)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_counts_to_the_end_of_its_last_page() {
        let page = sys::page_size();
        let start = zeroed_slice::<u8>(page + 1).unwrap().as_ptr().addr();
        let listed = mapped_ranges().find(|it| it.start == start);
        assert_eq!(listed, Some(start..start + 2 * page));
    }
}
