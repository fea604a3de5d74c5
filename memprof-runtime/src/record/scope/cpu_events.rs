//! Cache misses, TLB misses and page faults during the calls that ask for them.

use super::names;
use crate::data::raw::{CpuEvent, CpuEventCount, ScopeId, Uncounted};
use crate::record::state;
use crate::record::thread::{self, Local};
use crate::store::Counter;
use crate::sys::{self, perf_event::EventCounter};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

const EVENTS: usize = CpuEvent::ALL.len();

type Counts = [Result<u64, Uncounted>; EVENTS];

/// One thread's sums for one scope.
pub(super) struct CpuEventTally {
    counts: [Counter; EVENTS],
    /// One more than the number of an [`Uncounted`], or zero.
    uncounted: [AtomicU8; EVENTS],
    is_used: AtomicBool,
}

impl CpuEventTally {
    fn add(&self, before: Counts, after: Counts) {
        for (at, (before, after)) in before.into_iter().zip(after).enumerate() {
            match before.and_then(|before| Ok(after?.saturating_sub(before))) {
                Ok(count) => self.counts[at].add(count),
                Err(why) => self.uncounted[at].store(why as u8 + 1, Relaxed),
            }
        }
        self.is_used.store(true, Relaxed);
    }

    pub(super) fn read_into(&self, sums: &mut Vec<CpuEventCount>) {
        if !self.is_used.load(Relaxed) {
            return;
        }
        if sums.is_empty() {
            let (count, uncounted) = (0, None);
            sums.extend(CpuEvent::ALL.map(|event| CpuEventCount {
                event,
                count,
                uncounted,
            }));
        }
        for (at, sum) in sums.iter_mut().enumerate() {
            sum.count += self.counts[at].get();
            let why = usize::from(self.uncounted[at].load(Relaxed)).checked_sub(1);
            sum.uncounted = sum.uncounted.or(why.map(|why| Uncounted::ALL[why]));
        }
    }
}

/// A thread's counters. They stay open until it ends.
struct Counters {
    /// A forked child inherits counters that follow its parent.
    pid: u32,
    all: [Result<EventCounter, Uncounted>; EVENTS],
    /// The scopes that are being counted, so that recursion counts each event once.
    scopes: Vec<ScopeId>,
}

thread_local!(static COUNTERS: RefCell<Option<Counters>> = const { RefCell::new(None) });

impl Counters {
    fn with<R>(work: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        let run = |counters: &RefCell<Option<Self>>| {
            let (mut counters, pid) = (counters.try_borrow_mut().ok()?, sys::pid());
            counters.take_if(|it| it.pid != pid);
            work(counters.get_or_insert_with(|| Self {
                pid,
                all: CpuEvent::ALL.map(EventCounter::open),
                scopes: Vec::new(),
            }))
        };
        let mut result = None;
        sys::keeping_errno(|| result = thread::internal(|| COUNTERS.try_with(run).ok()?));
        result
    }

    fn read(&self) -> Counts {
        (self.all.each_ref()).map(|counter| counter.as_ref().map_err(|&why| why)?.read())
    }
}

/// Counts this thread's events for a scope, until it is dropped.
#[must_use = "the counting ends when the guard is dropped"]
#[derive(Debug)]
pub struct CpuEvents {
    began: Option<(ScopeId, Counts)>,
    on_this_thread: PhantomData<*const ()>,
}

impl CpuEvents {
    /// For the innermost scope on this thread.
    pub fn for_innermost_scope() -> Self {
        Self::for_remembered_scope(&mut None)
    }

    /// The same the first time, and for that same scope from then on.
    pub fn for_remembered_scope(scope: &mut Option<ScopeId>) -> Self {
        let innermost = || {
            let path = Local::get().with_lasting_thread(|thread| thread.scopes.tally().path())?;
            Some(names::path(path)?.scope)
        };
        let begin = || {
            let scope = *scope.insert(scope.or_else(innermost)?);
            Counters::with(|counters| {
                (!counters.scopes.contains(&scope)).then(|| counters.scopes.push(scope))?;
                Some((scope, counters.read()))
            })
        };
        Self {
            began: state::is_recording().then(begin).flatten(),
            on_this_thread: PhantomData,
        }
    }
}

impl Drop for CpuEvents {
    fn drop(&mut self) {
        let Some((scope, before)) = self.began else {
            return;
        };
        let after = Counters::with(|counters| {
            let at = counters.scopes.iter().position(|&it| it == scope)?;
            counters.scopes.swap_remove(at);
            Some(counters.read())
        });
        Local::get().with_thread(|thread| {
            let tally = thread.scopes.tally().of_scope(scope)?;
            let after = after.unwrap_or([Err(Uncounted::Lost); EVENTS]);
            tally.cpu_events.add(before, after);
            Some(())
        });
    }
}
