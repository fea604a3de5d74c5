//! What stands in for `signal` where there are no signals: none ever comes.
#![allow(missing_docs)]

use super::signal_names::Signal;
use std::time::Duration;

pub fn serve() {}

pub fn note_background_thread() {}

pub fn catch_endings(_longest: Duration) {}

pub fn catch_dump_requests(_signal: Signal) -> bool {
    false
}

pub fn take_dump_request() -> Option<Signal> {
    None
}

pub fn ending() -> Option<Signal> {
    None
}

pub fn note_failed_allocation(_bytes: usize) {}

pub fn failed_allocation() -> Option<u64> {
    None
}

pub fn finish_ending() {}

pub fn hold_if_ending() {}

pub fn without_file_size_signal<R>(write: impl FnOnce() -> R) -> R {
    write()
}
