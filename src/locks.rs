//! Ways to take a mutex that neither pass on another thread's panic nor hang a snapshot.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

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
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}

/// For bookkeeping that can be left undone: a forked child may have inherited the lock taken.
pub(crate) fn lock_unless_forked<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    if memprof_runtime::is_forked() {
        try_lock(mutex, Duration::from_millis(1))
    } else {
        Some(lock(mutex))
    }
}
