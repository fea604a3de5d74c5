//! What stands in for the calls that only Linux has. Figures that need them are absent.

use std::cell::Cell;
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

/// The addresses of the calling thread's own stack.
#[cfg(frame_pointer_unwinder)]
pub(crate) fn stack_bounds() -> Option<std::ops::Range<usize>> {
    // SAFETY: the calls have no effect.
    let (high, size) = unsafe {
        let thread = libc::pthread_self();
        let high = libc::pthread_get_stackaddr_np(thread).addr();
        (high, libc::pthread_get_stacksize_np(thread))
    };
    Some(high.checked_sub(size)?..high)
}

/// Runs `handler` when the calling thread ends.
///
/// A key's destructor would be too late: macOS frees a thread's thread-locals before it.
pub(crate) fn at_thread_exit(handler: fn()) {
    struct OnDrop(Cell<Option<fn()>>);

    impl Drop for OnDrop {
        fn drop(&mut self) {
            if let Some(handler) = self.0.get() {
                handler();
            }
        }
    }

    thread_local!(static HANDLER: OnDrop = const { OnDrop(Cell::new(None)) });
    _ = HANDLER.try_with(|slot| slot.0.set(Some(handler)));
}

pub(crate) fn is_main_thread() -> bool {
    #[cfg(target_vendor = "apple")]
    // SAFETY: the call has no effect.
    return unsafe { libc::pthread_main_np() == 1 };
    #[cfg(not(target_vendor = "apple"))]
    false
}

pub(crate) fn name_own_thread() {}

/// macOS never unloads a library that has thread-locals.
#[cfg(unix)]
pub(crate) fn pin_own_module() {}

/// The resident set of the process: not known here.
pub fn resident_bytes() -> Option<u64> {
    None
}

/// The time that has passed, which is no less than the calling thread's CPU time.
pub fn thread_cpu_ns() -> u64 {
    super::clock::now_ns()
}

/// No page is looked at here, so the smallest size will do.
pub(crate) fn page_size() -> usize {
    4096
}

/// Sleeps a short while, unless `word` is not `seen`. Callers wait in a loop.
pub(crate) fn wait(word: &AtomicU32, seen: u32, longest: Duration) {
    if word.load(Acquire) == seen {
        std::thread::sleep(longest.min(Duration::from_millis(50)));
    }
}

pub(crate) fn wake(_word: &AtomicU32) {}
