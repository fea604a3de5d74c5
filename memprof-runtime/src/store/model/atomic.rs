//! Atomics with the layout of std's, whose operations are loom's.

pub(crate) use loom::hint::spin_loop;
pub(crate) use loom::sync::atomic::fence;
use std::sync::atomic::Ordering::{self, Relaxed};

pub(crate) type AtomicU16 = Atomic<u16>;
pub(crate) type AtomicU32 = Atomic<u32>;
pub(crate) type AtomicU64 = Atomic<u64>;
pub(crate) type AtomicI64 = Atomic<i64>;
pub(crate) type AtomicPtr<T> = Atomic<*mut T>;

pub(crate) trait Word: Copy {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Word for $number {
            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

numbers!(u16, u32, u64, i64);

impl<T> Word for *mut T {
    fn to_bits(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_bits(bits: u64) -> Self {
        std::ptr::with_exposed_provenance_mut(bits as usize)
    }
}

#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Atomic<T> {
    /// Never written. The cell keeps a static from sharing its address with an equal one.
    first: std::cell::Cell<T>,
}

// SAFETY: the only field is never written, and a pointer in it is never followed here.
unsafe impl<T> Sync for Atomic<T> {}
// SAFETY: as above.
unsafe impl<T> Send for Atomic<T> {}
impl<T> std::panic::RefUnwindSafe for Atomic<T> {}

impl<T: Word> Atomic<T> {
    pub(crate) const fn new(first: T) -> Self {
        let first = std::cell::Cell::new(first);
        Self { first }
    }

    fn change(&self) -> std::rc::Rc<loom::sync::atomic::AtomicU64> {
        super::atomic_at(std::ptr::from_ref(self).addr())
    }

    fn change_to(&self, value: T) -> u64 {
        value.to_bits().wrapping_sub(self.first.get().to_bits())
    }

    fn value_after(&self, change: u64) -> T {
        T::from_bits(change.wrapping_add(self.first.get().to_bits()))
    }

    pub(crate) fn load(&self, order: Ordering) -> T {
        self.value_after(self.change().load(order))
    }

    pub(crate) fn store(&self, value: T, order: Ordering) {
        self.change().store(self.change_to(value), order);
    }

    pub(crate) fn swap(&self, value: T, order: Ordering) -> T {
        self.value_after(self.change().swap(self.change_to(value), order))
    }

    pub(crate) fn fetch_add(&self, amount: T, order: Ordering) -> T {
        self.value_after(self.change().fetch_add(amount.to_bits(), order))
    }

    pub(crate) fn compare_exchange(
        &self,
        old: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let (old, new) = (self.change_to(old), self.change_to(new));
        let result = self.change().compare_exchange(old, new, success, failure);
        let value = |change| self.value_after(change);
        result.map(value).map_err(value)
    }

    pub(crate) fn compare_exchange_weak(
        &self,
        old: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(old, new, success, failure)
    }

    pub(crate) fn fetch_update(
        &self,
        success: Ordering,
        failure: Ordering,
        mut update: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let value = |change| self.value_after(change);
        let update = |change| Some(self.change_to(update(value(change))?));
        let result = self.change().fetch_update(success, failure, update);
        result.map(value).map_err(value)
    }

    pub(crate) fn fetch_max(&self, value: T, order: Ordering) -> T
    where
        T: Ord,
    {
        let raised = self.fetch_update(order, Relaxed, |old| Some(old.max(value)));
        raised.unwrap_or_else(|old| old)
    }
}
