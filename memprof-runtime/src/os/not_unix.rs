//! What stands in for the Unix calls, made from std.

use super::PageFaults;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;

pub(crate) fn map(bytes: usize) -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(bytes.max(1), 4096).ok()?;
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { System.alloc_zeroed(layout) })
}

pub(crate) fn in_forked_child(_handler: extern "C" fn()) {}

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

/// The page faults of the process: not known here.
pub fn page_faults() -> Option<PageFaults> {
    None
}
