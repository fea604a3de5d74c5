//! From a thread's registers and open scopes to the counters of its allocation.

use crate::data::limits::Limit;
use crate::data::raw::{DomainId, Mode, Place, SiteId, StackId};
use crate::ledger::{Catalog, LEDGER, Shard, SiteCounters};
use crate::record::predictor::SitePredictor;
use crate::record::scope::Tally;
use crate::record::state;
use crate::store::{budget, zeroed};
use crate::unwind::{self, Registers, Trace, Unwinder};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

static UNWINDING: AtomicU8 = AtomicU8::new(Unwinding::Tuned as u8);
static CHECKED: AtomicU64 = AtomicU64::new(0);
static DIFFERED: AtomicU64 = AtomicU64::new(0);

/// How stacks are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwinding {
    /// By the tuned unwinder, where the platform has one.
    Tuned,
    /// By the `backtrace` crate alone.
    Portable,
    /// By the tuned unwinder, with each stack compared to `backtrace`'s.
    Check,
}

/// Chooses how stacks are found from now on.
pub fn set_unwinding(unwinding: Unwinding) {
    UNWINDING.store(unwinding as u8, Relaxed);
    if unwinding != Unwinding::Tuned {
        state::want_every_event(true);
    }
}

/// How many stacks [`Unwinding::Check`] has compared, and how many of them differed.
pub fn checked_stacks() -> (u64, u64) {
    (CHECKED.load(Relaxed), DIFFERED.load(Relaxed))
}

pub(crate) struct Locator {
    #[cfg(tuned_unwinder)]
    memo: unwind::Memo<SiteCounters>,
    unwinder: &'static mut Unwinder,
    predictor: SitePredictor,
}

impl Locator {
    pub(crate) fn new() -> Option<Self> {
        Some(Self {
            #[cfg(tuned_unwinder)]
            memo: unwind::Memo::new(),
            unwinder: zeroed()?,
            predictor: SitePredictor::new(),
        })
    }

    /// Forgets the stacks of the thread that had this before.
    pub(crate) fn reset(&mut self) {
        if state::mode() != Some(Mode::Counters) {
            #[cfg(tuned_unwinder)]
            self.memo.clear();
            self.unwinder.reset();
        }
    }

    /// The host's counters for the stack at `from`. `None` if there is no memory for them.
    ///
    /// # Safety
    ///
    /// `from` was taken on this thread, in a function that has not returned.
    #[inline(always)]
    pub(crate) unsafe fn host_counters(
        &mut self,
        from: Registers,
        tally: &Tally,
        shard: &mut Shard,
    ) -> Option<&'static SiteCounters> {
        // A tally belongs to one thread name and scope path, so its address names them.
        #[cfg(tuned_unwinder)]
        // SAFETY: the caller vouches for `from`.
        return unsafe {
            match self.memo.find(from, std::ptr::from_ref(tally).addr()) {
                Ok(counters) => Some(counters),
                Err(miss) => {
                    self.host_counters_after(miss, (from.ip, from.sp), from.fp, tally, shard)
                }
            }
        };
        #[cfg(not(tuned_unwinder))]
        // SAFETY: the caller vouches for `from`.
        unsafe {
            self.walk_to_counters(from, tally.place(DomainId::HOST), shard)
        }
    }

    /// # Safety
    ///
    /// As for `host_counters`.
    #[cfg(tuned_unwinder)]
    #[inline(never)]
    unsafe fn host_counters_after(
        &mut self,
        miss: unwind::Miss,
        (ip, sp): (usize, usize),
        fp: usize,
        tally: &Tally,
        shard: &mut Shard,
    ) -> Option<&'static SiteCounters> {
        // PERF: they come in registers. A struct would be stored in words and loaded whole, and
        // such a load waits for the stores to reach the cache.
        let from = Registers { ip, sp, fp };
        // SAFETY: the caller vouches for `from`.
        let counters = unsafe { self.walk_to_counters(from, tally.place(DomainId::HOST), shard) }?;
        // Shared counters are looked up each time, until the shard has earned its own.
        if !counters.is_shared()
            && self
                .memo
                .is_due(|bytes, misses| shard.may_spend(bytes, misses))
        {
            let context = std::ptr::from_ref(tally).addr();
            (self.memo).remember(miss, from, context, self.unwinder, counters);
        }
        Some(counters)
    }

    /// # Safety
    ///
    /// As for `host_counters`.
    #[inline(always)]
    unsafe fn walk_to_counters(
        &mut self,
        from: Registers,
        place: Place,
        shard: &mut Shard,
    ) -> Option<&'static SiteCounters> {
        self.predictor.prepare();
        // SAFETY: the caller vouches for `from`.
        unsafe { self.unwinder.unwind(from) };
        let trace = &mut self.unwinder.trace;
        self.predictor
            .counters(Catalog::key(trace.hash(), place), shard, || {
                site_of(trace, place)
            })
    }

    /// The counters in any domain and mode, in the way that was chosen.
    ///
    /// # Safety
    ///
    /// As for `host_counters`.
    pub(crate) unsafe fn counters(
        &mut self,
        domain: DomainId,
        from: Registers,
        tally: &Tally,
        shard: &mut Shard,
    ) -> Option<&'static SiteCounters> {
        let (place, unwinding) = (tally.place(domain), UNWINDING.load(Relaxed));
        let exact = state::get() & state::EXACT != 0;
        if !exact && !state::is_sampling() {
            return shard.counters(stackless_site(place)?);
        } else if unwinding == Unwinding::Portable as u8 {
            self.unwinder.unwind_portably(from);
            return shard.counters(site_of(&mut self.unwinder.trace, place)?);
        }
        // SAFETY: the caller vouches for `from`.
        let counters = unsafe {
            match domain {
                DomainId::HOST if exact => self.host_counters(from, tally, shard),
                _ => self.walk_to_counters(from, place, shard),
            }
        }?;
        if cfg!(reads_stacks) && unwinding == Unwinding::Check as u8 {
            let stack = LEDGER.catalog.place(counters.site()?)?.stack;
            CHECKED.fetch_add(1, Relaxed);
            DIFFERED.fetch_add(
                (!unwind::agrees(from, LEDGER.catalog.frames(stack))).into(),
                Relaxed,
            );
        }
        Some(counters)
    }
}

#[inline(always)]
fn site_of(trace: &mut Trace, place: Place) -> Option<SiteId> {
    LEDGER
        .catalog
        .find(trace.hash(), place)
        .or_else(|| new_site(trace, place))
}

#[inline(never)]
fn new_site(trace: &mut Trace, place: Place) -> Option<SiteId> {
    let (catalog, reserve) = (&LEDGER.catalog, budget::cap() / 8);
    let left = budget::left().saturating_sub(reserve);
    if left > reserve {
        return catalog.find_or_add(trace.hash(), place, |adding| {
            trace
                .descend(trace.depth(), |parent, frame| adding.child(parent, frame))
                .0
        });
    }
    // The reserve is for the sites of callers. The less is left of it, the further out the caller,
    // and the outermost are too few to use it up.
    Limit::TableBytes.pass();
    let depth = (trace.depth() as u64 * left / reserve.max(1)) as usize;
    let existing = (depth.max(1)..trace.depth())
        .rev()
        .find_map(|depth| catalog.find(trace.hash_of_outer(depth), place));
    existing.or_else(|| {
        let (stack, hash) = trace.descend(depth, |parent, frame| catalog.child(parent, frame));
        catalog.find_or_add(hash, place, |_| stack)
    })
}

fn stackless_site(place: Place) -> Option<SiteId> {
    LEDGER.catalog.find_or_add(0, place, |_| StackId::ROOT)
}
