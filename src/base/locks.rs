//! Ways to take a mutex that neither pass on another thread's panic nor hang a snapshot.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use memprof_runtime::{alarm, is_forked, oom_retry};

/// How long a snapshot waits for a lock.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` if the lock is not to be had in that time, as in a forked child.
pub(crate) fn try_lock<T>(mutex: &Mutex<T>, patience: Duration) -> Option<MutexGuard<'_, T>> {
    let mut start = None;
    loop {
        match mutex.try_lock() {
            Ok(guard) => return Some(guard),
            Err(TryLockError::Poisoned(guard)) => return Some(guard.into_inner()),
            Err(_) if start.get_or_insert_with(Instant::now).elapsed() >= patience => return None,
            Err(TryLockError::WouldBlock) => alarm::nap(Duration::from_micros(50)),
        }
    }
}

/// For bookkeeping that can be left undone. It gives up on a lock that a forked child inherited,
/// and on one whose holder is waiting for the memory that the caller may be about to free.
pub(crate) fn lock_unless_stuck<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    static FOUND_ONE_INHERITED: AtomicBool = AtomicBool::new(false);
    let mut waited = Duration::ZERO;
    loop {
        const TURN: Duration = Duration::from_millis(1);
        if let Some(guard) = try_lock(mutex, TURN) {
            return Some(guard);
        } else if oom_retry::is_waiting() {
            return None;
        } else if is_forked() && (waited >= PATIENCE || FOUND_ONE_INHERITED.load(Relaxed)) {
            FOUND_ONE_INHERITED.store(true, Relaxed);
            return None;
        }
        waited += TURN;
    }
}
