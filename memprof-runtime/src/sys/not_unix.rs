//! What stands in for the Unix calls, made from std.

use super::PageFaults;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;

pub(crate) fn map(bytes: usize) -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(bytes.max(1), 4096).ok()?;
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { System.alloc_zeroed(layout) })
}

pub(crate) fn cpu_ns_of_other_threads() -> Option<u64> {
    None
}

pub(crate) fn in_forked_child(_handler: extern "C" fn()) {}

pub(crate) struct Thread(std::thread::JoinHandle<()>);

impl Thread {
    /// This uses the program's allocator.
    pub(crate) fn start(work: impl FnOnce() + Send + 'static) -> Option<Self> {
        let builder = std::thread::Builder::new().name("memprof".into());
        builder.stack_size(8 << 20).spawn(work).ok().map(Self)
    }

    pub(crate) fn join(self) {
        _ = self.0.join();
    }
}

/// The page faults of the process: not known here.
pub fn page_faults() -> Option<PageFaults> {
    None
}
