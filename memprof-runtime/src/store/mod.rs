//! Containers that are safe inside an allocator.
//!
//! They take their memory from the system, never from the program's allocator, and never move or
//! free it. That is why readers need no lock.

mod address_map;
mod arena;
pub(crate) mod budget;
mod counter;
pub(crate) mod histogram;
mod index;
mod lock;
mod memory;
#[cfg(all(test, loom))]
pub(crate) mod model;
mod names;
pub(crate) mod random;
#[cfg(interposes)]
mod range_map;
#[cfg(scans)]
mod scratch;
mod table;

pub(crate) use address_map::AddressMap;
pub(crate) use arena::Arena;
pub(crate) use counter::Counter;
pub(crate) use index::Index;
pub(crate) use lock::{Guard, Lock, forget_pid};
#[cfg(target_os = "linux")]
pub(crate) use lock::{is_stalled, watch_for_stalls};
pub(crate) use memory::{
    Atomics, Pages, Slots, Zeroed, mapped_ranges, resident_bytes, zeroed, zeroed_slice,
};
pub(crate) use names::Names;
#[cfg(target_os = "linux")]
pub(crate) use names::keep_bytes;
#[cfg(interposes)]
pub(crate) use range_map::{RangeMap, Ranges};
#[cfg(scans)]
pub(crate) use scratch::{Scratch, take_most_bytes};
pub(crate) use table::Table;

#[cfg(all(test, loom))]
pub(crate) use model::atomic;

/// The atomics of the parts that loom's models cover.
#[cfg(not(all(test, loom)))]
pub(crate) mod atomic {
    pub(crate) use std::hint::spin_loop;
    pub(crate) use std::sync::atomic::{
        AtomicI64, AtomicPtr, AtomicU16, AtomicU32, AtomicU64, fence,
    };
}

/// Folds `value` into `hash`. Every bit of the result depends on every bit of both.
#[inline]
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash ^ value ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ (product as u64).rotate_left(23)
}

/// Asks the processor to have the start of `value` in its cache soon. It need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(_value: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: every x86-64 processor has the instruction, and it reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_value.cast());
    }
}
