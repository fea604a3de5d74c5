//! What stands in for `signal` where there are no signals. Only Windows's console has their like.
#![allow(missing_docs)]

use super::alarm;
use super::signal_names::Signal;
use crate::sys;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

/// Whether Ctrl-C is waiting for the report, and whether there is still one to wait for.
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static FINISHED: AtomicU32 = AtomicU32::new(0);
static LONGEST_MS: AtomicU64 = AtomicU64::new(0);

pub fn serve() {}

pub fn note_background_thread() {}

/// Lets a report of at most `longest` come before the console ends the process.
pub fn catch_endings(longest: Duration) {
    LONGEST_MS.store(longest.as_millis().min(u32::MAX.into()) as u64, SeqCst);
    sys::before_console_ends_process(|| {
        // A second Ctrl-C ends it at once.
        if !IS_INTERRUPTED.swap(true, SeqCst) {
            alarm::ring();
            wait_for_report();
        }
    });
}

fn wait_for_report() {
    let (began, longest) = (
        Instant::now(),
        Duration::from_millis(LONGEST_MS.load(SeqCst)),
    );
    while FINISHED.load(SeqCst) == 0 && began.elapsed() < longest {
        sys::wait(&FINISHED, 0, longest);
    }
}

pub fn catch_dump_requests(_signal: Signal) -> bool {
    false
}

pub fn take_dump_request() -> Option<Signal> {
    None
}

pub fn ending() -> Option<Signal> {
    IS_INTERRUPTED.load(SeqCst).then_some(Signal::Interrupt)
}

pub fn note_failed_allocation(_bytes: usize) {}

pub fn failed_allocation() -> Option<u64> {
    None
}

pub fn finish_ending() {
    FINISHED.store(1, SeqCst);
}

pub fn hold_if_ending() {
    if IS_INTERRUPTED.load(SeqCst) {
        wait_for_report();
    }
}

pub fn without_file_size_signal<R>(write: impl FnOnce() -> R) -> R {
    write()
}
