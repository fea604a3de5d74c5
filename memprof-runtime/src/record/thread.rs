//! Each thread's recording state: how it is found, guarded against re-entry, and handed on.

#[cfg(interposes)]
#[path = "malloc/guest.rs"]
mod guest;

use crate::data::limits::{Limit, THREAD_NAMES};
use crate::data::raw::ThreadNameId;
use crate::ledger::{LEDGER, Shard};
use crate::record::credit::Credit;
use crate::record::locate::Locator;
use crate::record::sample::Sampler;
use crate::record::scope::Scopes;
use crate::store::{Arena, Names, Zeroed, budget, mix};
use crate::sys;
use crate::sys::clock;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

/// What a thread records with. When the thread ends, the next new one takes it over.
pub(crate) struct Thread {
    pub(crate) shard: Shard,
    pub(crate) sampler: Sampler,
    pub(crate) scopes: Scopes,
    pub(crate) locator: Locator,
    #[cfg(interposes)]
    pub(crate) malloc: super::malloc::Batch,
}

#[repr(C, align(128))]
struct Slot {
    thread: UnsafeCell<MaybeUninit<Thread>>,
    /// `FREE`, or zero while it is being made or is in use.
    state: AtomicU8,
}

const FREE: u8 = 1;

// SAFETY: `thread` may hold anything, and zero is a number.
unsafe impl Zeroed for Slot {}
// SAFETY: only the thread that made the slot, or that changed `state` from `FREE`, uses `thread`.
unsafe impl Sync for Slot where Thread: Send {}

static SLOTS: Arena<Slot> = Arena::new();
pub(crate) static NAMES: Names = Names::new(&["(unnamed)"]);
/// How many of the program's threads have a slot, and the most that ever had one at once.
static ATTACHED: AtomicU32 = AtomicU32::new(0);
static MOST_ATTACHED: AtomicU32 = AtomicU32::new(0);

/// The thread has no slot.
const DETACHED: u8 = 1;
/// Its `Thread` is borrowed. Whatever it allocates meanwhile is memprof's own.
const BUSY: u8 = 2;
/// It runs memprof's own code.
const OWN: u8 = 4;
/// What it allocates is counted nowhere.
const UNCOUNTED: u8 = 8;
/// A measurement wants each of its events.
const MEASURED: u8 = 16;
/// It is ending, or is memprof's, so it gives its slot back after each event.
const PASSING: u8 = 32;
/// Only C has allocated on it, so std may not know it yet, and it has the kernel's name.
const GUEST: u8 = 128;

pub(crate) struct Local {
    /// The fast paths are open while this is zero.
    flags: Cell<u8>,
    slot: Cell<*const Slot>,
    name: Cell<ThreadNameId>,
    pub(super) credit: Credit,
}

thread_local! {
    // It has no destructor, so it works from the thread's first instruction to its last.
    static LOCAL: Local = const {
        Local {
            flags: Cell::new(DETACHED),
            slot: Cell::new(ptr::null()),
            name: Cell::new(ThreadNameId(0)),
            credit: Credit::revoked(),
        }
    };
}

/// Whose a new block is.
#[derive(PartialEq, Eq)]
pub(crate) enum Owner {
    Program,
    Memprof,
    Nobody,
}

impl Local {
    /// The calling thread's. The type is not `Sync`, so the reference stays on the thread.
    #[inline(always)]
    pub(crate) fn get<'a>() -> &'a Self {
        // SAFETY: a thread-local without a destructor lives as long as its thread.
        unsafe { &*LOCAL.with(ptr::from_ref) }
    }

    /// # Safety
    ///
    /// The thread has a slot, and no other reference to its `Thread` is in use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the flags make the borrow exclusive")]
    unsafe fn thread(&self) -> &mut Thread {
        // SAFETY: a slot that a thread holds is filled in; the caller vouches for the rest.
        unsafe { (*(*self.slot.get()).thread.get()).assume_init_mut() }
    }

    /// To be called before a flag is set, a scope is opened or the sampler is used.
    #[inline(always)]
    pub(super) fn revoke_credit(&self) {
        if self.credit.is_granted() {
            // SAFETY: a thread with a credit has no flag set, so it has a slot and is not `BUSY`.
            self.credit.revoke(unsafe { self.thread() });
        }
    }

    /// Runs `record`, unless something out of the ordinary applies to this thread.
    #[inline(always)]
    pub(crate) fn fast_path<R>(&self, record: impl FnOnce(&mut Thread) -> R) -> Option<R> {
        if self.flags.get() != 0 {
            return None;
        }
        self.flags.set(BUSY);
        sys::hook_fence();
        // SAFETY: neither `DETACHED` nor `BUSY` was set, and `BUSY` now keeps re-entry out.
        let result = record(unsafe { self.thread() });
        sys::hook_fence();
        self.flags.set(0);
        Some(result)
    }

    /// Like `fast_path`, without the guard against re-entry. False if `count` did not run.
    ///
    /// # Safety
    ///
    /// `count` calls nothing that could come back to memprof.
    #[inline(always)]
    pub(crate) unsafe fn unguarded_fast_path(
        &self,
        count: impl FnOnce(&mut Thread) -> bool,
    ) -> bool {
        // SAFETY: neither `DETACHED` nor `BUSY` is set, and the caller rules out re-entry.
        self.flags.get() == 0 && count(unsafe { self.thread() })
    }

    /// Runs `record` in any state but re-entry. `None` if it did not run to its end.
    pub(crate) fn with_thread<R>(&self, record: impl FnOnce(&mut Thread) -> R) -> Option<R> {
        if self.flags.get() & (BUSY | GUEST) != 0 {
            (self.flags.get() & BUSY == 0).then(|| self.leave(0))?;
        }
        self.borrow(record)
    }

    /// The thread is not `BUSY`.
    #[inline(always)]
    fn borrow<R>(&self, record: impl FnOnce(&mut Thread) -> R) -> Option<R> {
        self.revoke_credit();
        let flags = self.flags.get();
        self.flags.set(flags | BUSY);
        if flags & DETACHED != 0 && self.attach(flags & PASSING != 0).is_none() {
            self.flags.set(flags);
            return None;
        }
        // SAFETY: the thread has a slot, and `BUSY` keeps re-entry out.
        let thread = unsafe { self.thread() };
        let result = sys::fenced(|| catch_unwind(AssertUnwindSafe(|| record(thread))).ok());
        if flags & PASSING != 0 {
            self.detach();
            self.flags.set(flags);
        } else {
            let measured = if thread.scopes.is_measured() {
                MEASURED
            } else {
                0
            };
            self.flags.set(flags & !(DETACHED | MEASURED) | measured);
        }
        result
    }

    /// Like `with_thread`, for what has to stay with the thread from one call to the next.
    pub(crate) fn with_lasting_thread<R>(
        &self,
        record: impl FnOnce(&mut Thread) -> R,
    ) -> Option<R> {
        (self.flags.get() & PASSING == 0).then(|| self.with_thread(record))?
    }

    #[cfg(scans)]
    pub(crate) fn name(&self) -> ThreadNameId {
        self.name.get()
    }

    /// Whether this is a thread of memprof's own.
    #[cfg(scans)]
    pub(crate) fn is_own_thread(&self) -> bool {
        self.flags.get() & (OWN | PASSING) == OWN | PASSING
            && self.name() == ThreadNameId::default()
    }

    pub(crate) fn owner(&self) -> Owner {
        match self.flags.get() {
            flags if flags & (BUSY | OWN) != 0 => Owner::Memprof,
            flags if flags & UNCOUNTED != 0 => Owner::Nobody,
            _ => Owner::Program,
        }
    }

    #[cold]
    fn attach(&self, passing: bool) -> Option<()> {
        if self.flags.get() & GUEST != 0 {
            #[cfg(interposes)]
            self.name.set(guest::name());
        } else if !passing {
            // std's handle is gone once its destructor has run, and asking for it then panics.
            self.name
                .set(catch_unwind(current_name).unwrap_or_default());
        }
        let claim = |slot: &&Slot| {
            slot.state.load(Relaxed) == FREE
                && slot
                    .state
                    .compare_exchange(FREE, 0, Acquire, Relaxed)
                    .is_ok()
        };
        let slot = SLOTS.iter().find(claim).or_else(new_slot)?;
        self.slot.set(slot);
        // SAFETY: the slot is filled in and ours, and `BUSY` keeps re-entry out.
        let thread = unsafe { self.thread() };
        thread.locator.reset();
        if thread
            .scopes
            .begin_thread(self.name.get(), other_name)
            .is_none()
        {
            self.detach();
            return None;
        }
        if !passing {
            MOST_ATTACHED.fetch_max(ATTACHED.fetch_add(1, Relaxed) + 1, Relaxed);
            sys::at_thread_exit(on_exit);
        }
        Some(())
    }

    /// The thread has a slot and is `BUSY`.
    #[cold]
    fn detach(&self) {
        // SAFETY: the callers hold a slot, have set `BUSY`, and are done with their own reference.
        let thread = unsafe { self.thread() };
        thread.scopes.end_thread();
        thread.shard.retire();
        // SAFETY: the pointer came from `SLOTS`, which is never freed.
        unsafe { &*self.slot.replace(ptr::null()) }
            .state
            .store(FREE, Release);
    }

    /// Gives the slot up, and sets the flags `then`. The thread is attached, and not `BUSY`.
    #[cold]
    fn leave(&self, then: u8) {
        self.revoke_credit();
        let flags = self.flags.get();
        self.flags.set(flags | BUSY);
        sys::fenced(|| self.detach());
        ATTACHED.fetch_sub(1, Relaxed);
        self.flags
            .set(flags & !(MEASURED | GUEST) | DETACHED | then);
    }

    fn with_flag<R>(&self, set: u8, clear: u8, work: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<u8>, u8);

        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() & !(OWN | UNCOUNTED) | self.1);
            }
        }

        self.revoke_credit();
        let _restore = Restore(&self.flags, self.flags.get() & (OWN | UNCOUNTED));
        self.flags.set(self.flags.get() & !clear | set);
        sys::fenced(work)
    }
}

fn new_slot() -> Option<&'static Slot> {
    let (id, slot) = SLOTS.push()?;
    let seed = mix(mix(clock::ticks(), id.into()), sys::pid().into());
    let mut shard = Shard::new(&LEDGER, seed)?;
    let thread = Thread {
        sampler: Sampler::new(&mut shard.random),
        #[cfg(interposes)]
        malloc: super::malloc::Batch::new(&mut shard.random)?,
        shard,
        scopes: Scopes::new(id)?,
        locator: Locator::new()?,
    };
    // SAFETY: the slot is new, and is not `FREE` for others to claim.
    unsafe { (*slot.thread.get()).write(thread) };
    Some(slot)
}

fn current_name() -> ThreadNameId {
    name_id(std::thread::current().name())
}

fn name_id(name: Option<&str>) -> ThreadNameId {
    // Before `main`, std does not know yet which thread is the main one.
    let Some(name) = name.or_else(|| sys::is_main_thread().then_some("main")) else {
        return ThreadNameId::default();
    };
    let id = NAMES.intern(name, || {
        NAMES.len() <= THREAD_NAMES && budget::admits_detail()
    });
    if id.is_none() && NAMES.len() > THREAD_NAMES {
        Limit::ThreadNames.pass();
    }
    id.map_or_else(other_name, ThreadNameId)
}

fn other_name() -> ThreadNameId {
    ThreadNameId(NAMES.intern("(other threads)", || true).unwrap_or_default())
}

/// Hands the slot on. Destructors that run later borrow one for each event.
fn on_exit() {
    let local = Local::get();
    if local.flags.get() & (DETACHED | BUSY) == 0 {
        local.leave(PASSING);
    }
}

/// The body of a thread of memprof's own.
pub(crate) fn run_own_thread(work: impl FnOnce()) {
    let local = Local::get();
    local.revoke_credit();
    let passing = if local.slot.get().is_null() {
        PASSING
    } else {
        0
    };
    local.flags.set(local.flags.get() | OWN | passing);
    sys::name_own_thread();
    _ = catch_unwind(AssertUnwindSafe(work));
}

/// The live threads of the program that have recorded.
pub(crate) fn live_threads() -> u32 {
    ATTACHED.load(Relaxed)
}

/// The most threads of the program that have recorded at one time.
pub(crate) fn most_threads() -> u32 {
    MOST_ATTACHED.load(Relaxed)
}

/// Runs memprof's own code. The blocks that it allocates are in none of the user's figures, and
/// can be freed anywhere.
pub fn internal<R>(work: impl FnOnce() -> R) -> R {
    Local::get().with_flag(OWN, 0, work)
}

/// Runs code whose blocks are counted nowhere, because another domain accounts for them.
pub fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    Local::get().with_flag(UNCOUNTED, OWN, work)
}
