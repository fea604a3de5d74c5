//! Lets the background thread sleep until a time, or until it is woken.

use crate::sys;
pub use crate::sys::clock::nap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

static RINGING: AtomicU32 = AtomicU32::new(0);

/// Ends the current or the next [`sleep`]. It may be called from a signal handler.
pub fn ring() {
    RINGING.store(1, Release);
    sys::wake(&RINGING);
}

/// Sleeps for at most `longest`. It can also return early for no reason.
pub fn sleep(longest: Duration) {
    sys::wait(&RINGING, 0, longest);
    RINGING.swap(0, Acquire);
}
