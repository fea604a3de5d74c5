//! What stands in for the calls that only Linux has. Figures that need them are absent.

use super::MallocUsage;
use std::sync::atomic::{AtomicU32, Ordering::Acquire};
use std::time::Duration;

/// # Safety
///
/// None is needed: the pages are simply kept.
pub(crate) unsafe fn discard(_start: *const u8, _bytes: usize) {}

pub(crate) fn prefer_huge_pages(_address: usize, _bytes: usize) {}

pub(crate) fn absent_bytes(_address: usize, _bytes: usize) -> Option<u64> {
    None
}

pub(crate) fn is_main_thread() -> bool {
    false
}

pub(crate) fn name_own_thread() {}

pub(crate) fn pin_own_module() {}

/// The resident set of the process: not known here.
pub fn resident_bytes() -> Option<u64> {
    None
}

/// The C library's own figures: not known here.
pub fn malloc_usage() -> Option<MallocUsage> {
    None
}

/// Sleeps a short while, unless `word` is not `seen`. Callers wait in a loop.
pub(crate) fn wait(word: &AtomicU32, seen: u32, longest: Duration) {
    if word.load(Acquire) == seen {
        std::thread::sleep(longest.min(Duration::from_millis(50)));
    }
}

pub(crate) fn wake(_word: &AtomicU32) {}
