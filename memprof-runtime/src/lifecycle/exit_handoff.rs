//! Lets the exiting thread have the background thread write the report.
//!
//! A program may call `exit` from a signal handler that has interrupted `malloc`. That thread can
//! neither allocate nor start another, and it holds a lock that the report may need. So it only
//! waits here, and gives up if the report sleeps for too long.

use super::signal::{self, repeat};
use crate::lifecycle::{alarm, oom_retry};
use crate::sys;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// The background thread may be busy with a dump or a page.
const LONGEST_TO_BEGIN: Duration = Duration::from_secs(30);
const LONGEST_FOR_MEMORY: Duration = Duration::from_millis(250);
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// Two seconds' worth.
const STUCK_AFTER_LOOKS: u32 = 100;

const IDLE: u32 = 0;
const ASKED: u32 = 1;
const BEGUN: u32 = 2;
const DONE: u32 = 3;

static STATE: AtomicU32 = AtomicU32::new(IDLE);

/// What became of a handoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The background thread ran it.
    Done,
    /// It has not begun, and never will.
    Declined,
    /// It has begun, and is waiting for a lock.
    Stuck,
    /// The background thread is waiting for memory.
    NoMemory,
}

/// Asks the background thread for the report, and waits. It allocates nothing.
pub fn ask() -> Outcome {
    if !signal::is_served() {
        return Outcome::Declined;
    }
    STATE.store(ASKED, SeqCst);
    alarm::ring();
    let (asked, mut found_asleep) = (Instant::now(), 0_u32);
    loop {
        let state = STATE.load(SeqCst);
        let withdraw = || STATE.compare_exchange(ASKED, IDLE, SeqCst, SeqCst).is_ok();
        // A callback can take any time, and may be what is exiting.
        let is_away = oom_retry::IN_CALLBACK.load(SeqCst) || asked.elapsed() >= LONGEST_TO_BEGIN;
        let naps = crate::sys::clock::NAPS.load(SeqCst);
        match state {
            DONE => return Outcome::Done,
            _ if asked.elapsed() >= LONGEST_FOR_MEMORY && oom_retry::is_waiting() => {
                return Outcome::NoMemory;
            }
            ASKED if is_away && withdraw() => return Outcome::Declined,
            // One of memprof's own locks is waited for in short sleeps, which a look can miss.
            _ if found_asleep >= STUCK_AFTER_LOOKS || crate::store::is_stalled() => {
                return Outcome::Stuck;
            }
            _ => sys::wait(&STATE, state, BETWEEN_LOOKS),
        }
        found_asleep = match repeat::is_background_thread_asleep() {
            true if naps != crate::sys::clock::NAPS.load(SeqCst) => found_asleep,
            true => found_asleep + 1,
            false => found_asleep.saturating_sub(2),
        };
    }
}

/// Whether an exiting thread is waiting for the background thread.
pub fn is_asked() -> bool {
    STATE.load(SeqCst) == ASKED
}

/// For the background thread: runs `report` if it has been asked for.
pub fn run_if_asked(report: fn()) {
    if STATE.compare_exchange(ASKED, BEGUN, SeqCst, SeqCst).is_ok() {
        report();
        STATE.store(DONE, SeqCst);
        sys::wake(&STATE);
    }
}
