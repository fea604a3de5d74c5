//! Keeps dumps and the end of the process apart, so that no file is left half written.
//!
//! It is one word and no lock, so a forked child cannot hang on it.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// How long the end of the process waits for a dump that has begun.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const CLOSED: u32 = 1 << 31;

/// The id of the process (the high half), `CLOSED`, and the number of dumps under way.
static GATE: AtomicU64 = AtomicU64::new(0);

/// Applies `change` to this process's half, and returns what that was. A child's starts at zero.
fn update(change: impl Fn(u32) -> u32) -> u32 {
    let pid = u64::from(std::process::id());
    let own = |word: u64| if word >> 32 == pid { word as u32 } else { 0 };
    let changed = |word| Some(pid << 32 | u64::from(change(own(word))));
    GATE.fetch_update(SeqCst, SeqCst, changed).map_or(0, own)
}

/// Runs `dump`, unless the process is ending.
pub(super) fn pass<R>(dump: impl FnOnce() -> R) -> Option<R> {
    struct Leave;

    impl Drop for Leave {
        fn drop(&mut self) {
            update(|state| state - 1);
        }
    }

    let is_open = update(|state| state + 1) & CLOSED == 0;
    let _leave = Leave;
    is_open.then(dump)
}

/// Lets no further dump begin, and waits for those that have. True for the first caller only.
pub(super) fn close() -> bool {
    let is_first = update(|state| state | CLOSED) & CLOSED == 0;
    let began = Instant::now();
    while update(|state| state) != CLOSED && began.elapsed() < LONGEST_WAIT {
        memprof_runtime::alarm::nap(Duration::from_millis(1));
    }
    is_first
}

#[cfg(windows)]
pub(super) fn is_closed() -> bool {
    update(|state| state) & CLOSED != 0
}
