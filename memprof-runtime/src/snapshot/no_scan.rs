//! Stands in for heap scans on the platforms that have none.

use crate::data::heap::Scan;
use std::time::Duration;

/// Why this process cannot be scanned.
pub fn obstacle() -> Option<&'static str> {
    Some("a scan needs Linux on x86-64")
}

/// Does nothing.
pub fn start() {}

/// Never.
pub fn by_clock() -> u64 {
    u64::MAX
}

/// Does nothing.
pub fn now(_at_exit: bool, _longest: Duration) {}

/// Always the same number.
pub fn quiet_since() -> Option<u64> {
    Some(0)
}

pub(crate) fn spent_by_program_ns() -> [u64; 2] {
    [0; 2]
}

pub(crate) fn kept() -> Vec<Scan> {
    Vec::new()
}

pub(crate) fn forget() {}

/// Runs `wait`.
pub fn while_exiting<R>(wait: impl FnOnce() -> R) -> R {
    wait()
}

/// # Safety
///
/// None is needed.
#[cfg(unix)]
pub(crate) unsafe fn while_interrupted<R>(
    _: *const std::ffi::c_void,
    wait: impl FnOnce() -> R,
) -> R {
    wait()
}
