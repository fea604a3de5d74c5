//! The one word that says what the allocator does, and how it gets its value.

use crate::data::raw::Mode;
use crate::record::thread;
use crate::store::Lock;
use crate::sys::clock;
use crate::{sys, unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

/// No allocation has reached memprof yet.
const UNSTARTED: u8 = 0;
/// An allocation was made, and did not reach memprof.
const NOT_INSTALLED: u8 = 1;
pub(crate) const OFF: u8 = 2;
/// `sampled` or `counters`: blocks have no tag.
pub(crate) const COUNTING: u8 = 4;
pub(crate) const EXACT: u8 = 8;
/// Added to either: something wants every event, so the fast paths are closed.
const ATTENTION: u8 = 16;
/// Added to `EXACT`, for good: live blocks are listed for scans.
pub(crate) const LISTING: u8 = 32;
/// Added to either: `malloc` is interposed, so the inner allocator is called behind a shield. It is
/// the sign bit, so that one comparison tells it from the rest.
pub(crate) const SHIELDED: u8 = 128;

static STATE: AtomicU8 = AtomicU8::new(UNSTARTED);
static SAMPLING: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);
/// Set while the background thread waits for the inner allocator to have memory again.
pub(crate) static IS_WAITING_FOR_MEMORY: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn get() -> u8 {
    STATE.load(Relaxed)
}

#[inline(always)]
pub(crate) fn is_started(state: u8) -> bool {
    state > NOT_INSTALLED
}

/// Fixes the mode, unless another thread was first. The first then runs `on_start`, as memprof's
/// own code. Returns the state.
#[cold]
pub(crate) fn start(mode: Mode, lists: bool, on_start: impl FnOnce(Mode)) -> u8 {
    let state = match mode {
        Mode::Exact if lists => EXACT | LISTING,
        Mode::Exact => EXACT,
        Mode::Sampled | Mode::Counters => COUNTING,
        Mode::Off => OFF,
    };
    if mode != Mode::Off {
        clock::start();
        SAMPLING.store(mode == Mode::Sampled, Relaxed);
    }
    if STATE
        .fetch_update(AcqRel, Acquire, |before| {
            (!is_started(before)).then_some(state)
        })
        .is_ok()
    {
        thread::internal(|| {
            if mode != Mode::Off {
                sys::pin_own_module();
                sys::in_forked_child(in_forked_child);
                unwind::note_first_modules();
            }
            // Nothing may unwind out of an allocator.
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| on_start(mode)));
        });
    }
    get()
}

extern "C" fn in_forked_child() {
    FORKED.store(true, Relaxed);
    crate::store::forget_pid();
    unwind::in_forked_child();
}

/// Whether this process is a fork of the one that started recording.
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// The mode, or `None` if memprof's allocator is not the program's.
pub fn mode() -> Option<Mode> {
    match settled() & !(ATTENTION | LISTING | SHIELDED) {
        OFF => Some(Mode::Off),
        COUNTING if is_sampling() => Some(Mode::Sampled),
        COUNTING => Some(Mode::Counters),
        EXACT => Some(Mode::Exact),
        _ => None,
    }
}

#[cfg(scans)]
pub(crate) fn is_listing() -> bool {
    get() & LISTING != 0
}

pub(crate) fn is_sampling() -> bool {
    SAMPLING.load(Relaxed)
}

/// Whether anything is recorded.
#[inline(always)]
pub fn is_recording() -> bool {
    let state = get();
    state != OFF && (state > OFF || (state == UNSTARTED && settled() > OFF))
}

/// The state, after making sure that the program has allocated.
#[cold]
fn settled() -> u8 {
    if get() == UNSTARTED {
        thread::internal(|| drop(std::hint::black_box(Box::new(0_u8))));
        _ = STATE.compare_exchange(UNSTARTED, NOT_INSTALLED, Relaxed, Relaxed);
    }
    STATE.load(Acquire)
}

/// To be called once recording has started.
#[cfg(interposes)]
pub(crate) fn shield_rust() {
    STATE.fetch_or(SHIELDED, Release);
}

/// Closes the fast paths until as many calls with `false` have followed.
pub(crate) fn want_every_event(wanted: bool) {
    /// Protects the count, and the flag that follows from it.
    static WANTED_BY: Lock<u32> = Lock::new(0);
    let mut count = WANTED_BY.lock();
    *count = if wanted {
        *count + 1
    } else {
        count.saturating_sub(1)
    };
    match *count {
        0 => STATE.fetch_and(!ATTENTION, Release),
        _ if get() > OFF => STATE.fetch_or(ATTENTION, Release),
        _ => OFF,
    };
}
