//! What stands in for the Unix calls, made from std and the C runtime.

use super::PageFaults;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::NonNull;

pub(crate) fn map(bytes: usize) -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(bytes.max(1), 4096).ok()?;
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { System.alloc_zeroed(layout) })
}

/// Without `fork`, one id serves every process.
pub(crate) fn pid() -> u32 {
    1
}

/// Reads one environment variable, without allocating.
pub fn with_env<R>(name: &CStr, read: impl FnOnce(Option<&[u8]>) -> R) -> R {
    #[cfg(windows)]
    {
        // SAFETY: the name ends in a zero, and std never changes the C runtime's copy.
        let value = unsafe { libc::getenv(name.as_ptr()) };
        // SAFETY: a result that is not null is a C string.
        read((!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_bytes()))
    }
    #[cfg(not(windows))]
    {
        _ = name;
        read(None)
    }
}

/// Runs `handler` when the process returns from `main`.
pub fn at_exit(handler: extern "C" fn()) -> bool {
    #[cfg(windows)]
    // SAFETY: the C runtime runs a module's handlers before it is unloaded.
    return unsafe { libc::atexit(handler) == 0 };
    #[cfg(not(windows))]
    {
        _ = handler;
        false
    }
}

pub(crate) fn in_forked_child(_handler: extern "C" fn()) {}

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

/// A thread of memprof's own.
pub struct OwnThread(std::thread::JoinHandle<()>);

impl OwnThread {
    /// Starts `work`. This uses the program's allocator.
    pub fn spawn(work: fn()) -> Option<Self> {
        let builder = std::thread::Builder::new()
            .name("memprof".into())
            .stack_size(8 << 20);
        builder
            .spawn(move || crate::thread::run_own_thread(work))
            .ok()
            .map(Self)
    }

    /// Waits for the thread to end.
    pub fn join(self) {
        _ = self.0.join();
    }
}

/// Writes to standard error, where there is one, without std's lock.
pub fn write_stderr(text: &str) {
    #[cfg(windows)]
    // SAFETY: `text` is readable for its length.
    unsafe {
        libc::write(2, text.as_ptr().cast(), text.len() as _)
    };
    _ = text;
}

/// The page faults of the process: not known here.
pub fn page_faults() -> Option<PageFaults> {
    None
}
