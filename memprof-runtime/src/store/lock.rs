//! A lock that never allocates, and that a forked child cannot hang on.
//!
//! The lock word holds the id of the process that took it. A child that finds its parent's id
//! there knows that the holder did not come along, and takes the lock over.

use crate::store::atomic::AtomicU32;
use crate::sys;
use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

const FREE: u32 = 0;

/// This process's id, or zero if it has to be asked for.
static PID: AtomicU32 = AtomicU32::new(0);

/// A wait this long, with this many tries, is taken to be for a holder that will never go on.
const STALL: (Duration, u32) = (Duration::from_secs(2), 500);

thread_local!(static IS_WATCHED: Cell<bool> = const { Cell::new(false) });
static IS_STALLED: AtomicBool = AtomicBool::new(false);

/// Makes the calling thread the one that [`is_stalled`] speaks of.
#[cfg(target_os = "linux")]
pub(crate) fn watch_for_stalls() {
    IS_WATCHED.set(true);
    IS_STALLED.store(false, Relaxed);
}

#[cfg(target_os = "linux")]
pub(crate) fn is_stalled() -> bool {
    IS_STALLED.load(Relaxed)
}

/// To be called in the child after a fork.
pub(crate) fn forget_pid() {
    PID.store(0, Relaxed);
}

#[cold]
fn refresh_pid() -> u32 {
    let pid = sys::pid();
    PID.store(pid, Relaxed);
    pid
}

pub(crate) struct Lock<T> {
    holder: AtomicU32,
    /// Replaces a value that a fork caught in the middle of a change.
    fresh: Option<fn() -> T>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is only reached through the guard, which one thread holds at a time.
unsafe impl<T: Send> Sync for Lock<T> {}
// No holder leaves the value half changed in a panic.
impl<T> std::panic::RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    /// A lock on plain numbers, which a child can use even if they were half written.
    pub(crate) const fn new(value: T) -> Self
    where
        T: Copy,
    {
        Self {
            holder: AtomicU32::new(FREE),
            fresh: None,
            value: UnsafeCell::new(value),
        }
    }

    /// A lock on anything else. A child that takes it over starts again from `fresh()`.
    pub(crate) const fn resetting(value: T, fresh: fn() -> T) -> Self {
        Self {
            holder: AtomicU32::new(FREE),
            fresh: Some(fresh),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        let pid = PID.load(Relaxed);
        if pid == 0
            || self
                .holder
                .compare_exchange(FREE, pid, Acquire, Relaxed)
                .is_err()
        {
            self.wait();
        }
        Guard(self, PhantomData)
    }

    #[cold]
    fn wait(&self) {
        const SPINS: u32 = 64;
        const YIELDS: u32 = SPINS + 16;
        let mut pid = PID.load(Relaxed);
        let (mut attempt, mut watched_since) = (0, None);
        loop {
            if pid == 0 || attempt == SPINS {
                pid = refresh_pid();
            }
            let holder = self.holder.load(Relaxed);
            let orphaned = holder != FREE && holder != pid && attempt >= SPINS;
            if (holder == FREE || orphaned)
                && self
                    .holder
                    .compare_exchange(holder, pid, Acquire, Relaxed)
                    .is_ok()
            {
                if let (true, Some(fresh)) = (orphaned, self.fresh) {
                    // SAFETY: we hold the lock. The old value may be torn, so it is not dropped.
                    unsafe { self.value.get().write(fresh()) };
                }
                watched_since.inspect(|_| IS_STALLED.store(false, Relaxed));
                return;
            }
            if attempt >= YIELDS && IS_WATCHED.get() {
                let waited = watched_since.get_or_insert_with(Instant::now).elapsed();
                IS_STALLED.store(waited >= STALL.0 && attempt >= STALL.1, Relaxed);
            }
            match attempt {
                ..SPINS => crate::store::atomic::spin_loop(),
                SPINS..YIELDS => std::thread::yield_now(),
                // Yielding alone would never let a holder of lower priority run.
                YIELDS.. => sys::keeping_errno(|| sys::clock::sleep(Duration::from_micros(50))),
            }
            attempt = attempt.saturating_add(1);
        }
    }
}

/// It lends the value out, so it is `Sync` only if the value is.
pub(crate) struct Guard<'a, T>(&'a Lock<T>, PhantomData<&'a mut T>);

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard proves that this thread holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard proves that this thread holds the lock, and is borrowed mutably.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.store(FREE, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_thread_holds_it_at_a_time() {
        let lock = Lock::new(0_u64);
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..20_000).for_each(|_| *lock.lock() += 1));
            }
        });
        assert_eq!(*lock.lock(), 80_000);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_watched_thread_that_waits_too_long_is_seen_to() {
        let lock = Lock::new(());
        std::thread::scope(|threads| {
            let _held = lock.lock();
            threads.spawn(|| {
                watch_for_stalls();
                drop(lock.lock());
            });
            while !is_stalled() {
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        assert!(!is_stalled());
    }

    /// If the guard were `Sync`, both implementations would apply, and this would not compile.
    const _: () = {
        trait Ambiguous<Which> {
            const IF_SYNC: () = ();
        }
        impl<T> Ambiguous<()> for T {}
        impl<T: Sync> Ambiguous<u8> for T {}
        <Guard<'_, std::cell::Cell<u8>> as Ambiguous<_>>::IF_SYNC
    };

    #[test]
    fn a_lock_held_by_another_process_is_taken_over_and_reset() {
        let lock = Lock::resetting(vec![1], Vec::new);
        lock.holder.store(sys::pid() + 1, Relaxed);
        assert!(lock.lock().is_empty());
    }
}
