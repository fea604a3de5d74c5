//! What the background thread does when memory runs out.
//!
//! A failed allocation aborts the process, and a program that is built to survive a shortage must
//! not die of memprof's. So that thread waits until there is memory again.

use super::signal;
use crate::record::state::IS_WAITING_FOR_MEMORY;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

thread_local!(static WAITS: Cell<bool> = const { Cell::new(false) });
pub(crate) static IN_CALLBACK: AtomicBool = AtomicBool::new(false);

/// To be called by the background thread as it starts.
pub fn wait_on_this_thread() {
    WAITS.set(true);
    IS_WAITING_FOR_MEMORY.store(false, SeqCst);
    IN_CALLBACK.store(false, SeqCst);
}

/// Runs the program's own code on the background thread. Its allocations fail as anywhere else.
pub fn run_callback(callback: impl FnOnce()) {
    WAITS.set(false);
    IN_CALLBACK.store(true, SeqCst);
    _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback));
    wait_on_this_thread();
}

/// Whether the background thread is waiting for memory.
pub fn is_waiting() -> bool {
    IS_WAITING_FOR_MEMORY.load(SeqCst)
}

/// To be called when the inner allocator has failed. Returns what `try_again` gave in the end, or
/// null on a thread that does not wait.
#[cold]
pub fn wait_out(try_again: &dyn Fn() -> *mut u8) -> *mut u8 {
    let mut block = std::ptr::null_mut::<u8>();
    while WAITS.get() && block.is_null() {
        if signal::ending().is_some() {
            crate::sys::write_stderr("memprof: no report, since there is no memory left for one\n");
            signal::finish_ending();
        }
        IS_WAITING_FOR_MEMORY.store(true, SeqCst);
        std::thread::sleep(Duration::from_millis(10));
        block = try_again();
        IS_WAITING_FOR_MEMORY.store(block.is_null(), SeqCst);
    }
    block
}
