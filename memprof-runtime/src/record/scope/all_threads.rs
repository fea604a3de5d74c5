//! Scopes and measurements that take in the work of every thread while they are open.
//!
//! While there is one, the fast paths are closed. Each event then takes one lock, and goes to the
//! calls and measurements here that its thread does not work for already.

use super::high_water::Accumulator;
use super::{Event, Measurement, Scopes, Tally, names};
use crate::data::raw::ScopePathId;
use crate::record::hooks::census;
use crate::record::state;
use crate::record::thread::Local;
use crate::store::{Counter, Lock};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// A call's part in this. Only the holder of [`OPEN`] changes it.
#[derive(Default)]
pub(super) struct Standing {
    /// How many guards have the call.
    guards: Counter,
    /// How many of them it opened itself, and not a call inside it.
    own_guards: Counter,
    /// The last [`Open::mark`] that it got.
    mark: Counter,
    is_counted: AtomicBool,
    is_shared: AtomicBool,
}

struct Open {
    /// Each once. An outer call comes before an inner one.
    calls: Vec<Arc<Accumulator>>,
    /// Each with the number of guards that have it.
    measurements: Vec<(Measurement, u64)>,
    last_mark: u64,
}

/// Only taken while the thread is borrowed, so its own blocks are memprof's and are no events.
static OPEN: Lock<Open> = Lock::resetting(Open::new(), Open::new);
/// A number that changes with what is open, or zero while nothing is.
static GENERATION: AtomicU64 = AtomicU64::new(0);
static LAST_GENERATION: AtomicU64 = AtomicU64::new(0);

impl Open {
    const fn new() -> Self {
        Self {
            calls: Vec::new(),
            measurements: Vec::new(),
            last_mark: 0,
        }
    }

    fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        census::unstopped(|| work(&mut OPEN.lock()))
    }

    /// To be called after each change.
    fn tidy(&mut self) {
        (self.calls).retain(|it| it.standing.guards.get() > 0 && !it.ended.load(Relaxed));
        self.measurements.retain(|it| it.1 > 0);
        let is_empty = self.calls.is_empty() && self.measurements.is_empty();
        let generation = LAST_GENERATION.fetch_add(1, Relaxed) + 1;
        GENERATION.store(if is_empty { 0 } else { generation }, Relaxed);
    }

    /// The open calls that are not among `these`, in one pass over each.
    fn calls_but<'a>(
        &mut self,
        these: impl Iterator<Item = &'a Arc<Accumulator>>,
    ) -> impl Iterator<Item = &Arc<Accumulator>> {
        self.last_mark += 1;
        let mark = self.last_mark;
        these.for_each(|call| call.standing.mark.set(mark));
        (self.calls.iter()).filter(move |call| call.standing.mark.get() != mark)
    }

    /// `tally` is any of this thread's.
    fn add(&mut self, new: &Members, tally: &Tally) {
        let count_once =
            |call: &Accumulator, flag: &AtomicBool, counter: fn(&Tally) -> &Counter| {
                if !flag.swap(true, Relaxed) {
                    tally.of_scope(call.scope).inspect(|it| counter(it).add(1));
                }
            };
        if let Some(own) = new.calls.first() {
            own.standing.own_guards.add(1);
            count_once(own, &own.standing.is_counted, |it| {
                &it.fan_out.all_threads_calls
            });
            let beside = self.calls_but(new.calls.iter());
            for other in beside.filter(|it| it.standing.own_guards.get() > 0) {
                for call in [own, other] {
                    count_once(call, &call.standing.is_shared, |it| {
                        &it.fan_out.shared_calls
                    });
                }
            }
        }
        for call in new.calls.iter().rev() {
            if call.standing.guards.get() == 0 {
                self.calls.push(call.clone());
            }
            call.standing.guards.add(1);
        }
        for measurement in &new.measurements {
            match self.measurements.iter_mut().find(|it| it.0.is(measurement)) {
                Some((_, guards)) => *guards += 1,
                None => self.measurements.push((measurement.clone(), 1)),
            }
        }
        self.tidy();
    }

    fn remove(&mut self, old: &Members) {
        let lower = |counter: &Counter| counter.set(counter.get().saturating_sub(1));
        old.calls
            .first()
            .inspect(|it| lower(&it.standing.own_guards));
        old.calls.iter().for_each(|it| lower(&it.standing.guards));
        for (measurement, guards) in &mut self.measurements {
            *guards -= u64::from(old.measurements.iter().any(|it| it.is(measurement)));
        }
        self.tidy();
    }
}

/// What one guard keeps open.
struct Members {
    /// The call that asked, and then the calls around it.
    calls: Vec<Arc<Accumulator>>,
    measurements: Vec<Measurement>,
}

/// Keeps scopes or a measurement on every thread.
#[must_use = "the other threads count until the guard is dropped"]
pub struct AllThreads(Option<Box<Members>>);

impl AllThreads {
    /// For the innermost call on this thread, and all that is open around it.
    pub fn for_open_scopes() -> Self {
        Self::open(|scopes| {
            let context = scopes.context();
            Members {
                calls: context.unended_accumulators().collect(),
                measurements: context.measurements().collect(),
            }
        })
    }

    pub(super) fn for_measurement(measurement: &Measurement) -> Self {
        Self::open(|_| Members {
            calls: Vec::new(),
            measurements: vec![measurement.clone()],
        })
    }

    fn open(members: impl FnOnce(&mut Scopes) -> Members) -> Self {
        let open = || {
            Local::get().with_thread(|thread| {
                let members = Box::new(members(&mut thread.scopes));
                Open::with(|open| open.add(&members, thread.scopes.tally()));
                state::want_every_event(true);
                members
            })
        };
        Self(state::is_recording().then(open).flatten())
    }
}

impl Drop for AllThreads {
    fn drop(&mut self) {
        if let Some(members) = self.0.take() {
            Local::get().with_thread(|_| Open::with(|open| open.remove(&members)));
            state::want_every_event(false);
        }
    }
}

impl std::fmt::Debug for AllThreads {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("AllThreads").finish_non_exhaustive()
    }
}

/// A call can end before a guard inside it, as when a future outlives its first caller.
pub(super) fn call_ended(call: &Accumulator) {
    if call.standing.guards.get() > 0 {
        Open::with(Open::tidy);
    }
}

#[inline(always)]
pub(super) fn is_any_open() -> bool {
    GENERATION.load(Relaxed) != 0
}

/// Passes an event on, except to the calls and measurements that `scopes` tells itself.
#[inline(never)]
pub(super) fn tell(event: Event, scopes: &Scopes) {
    Open::with(|open| {
        let others = open.measurements.iter().filter(|it| !scopes.tells(&it.0));
        others.for_each(|(measurement, _)| measurement.tell(event));
        if let Some(summary) = event.summary() {
            let others = open.calls_but(scopes.shared_calls());
            others.for_each(|call| call.add_from_outside(summary, scopes.tally()));
        }
    });
}

/// Remembers a thread's tally for its own scopes inside those that are open on every thread.
pub(super) struct Graft {
    generation: u64,
    own: &'static Tally,
    grafted: &'static Tally,
}

impl Graft {
    pub(super) const fn new() -> Self {
        Self {
            generation: 0,
            own: Tally::unused(),
            grafted: Tally::unused(),
        }
    }

    #[inline(never)]
    pub(super) fn tally(&mut self, own: &'static Tally) -> &'static Tally {
        if self.generation != GENERATION.load(Relaxed) || !std::ptr::eq(self.own, own) {
            *self = Open::with(|open| {
                let is_own = |scope| names::outwards(own.path()).any(|(_, it)| it == scope);
                let outer = open.calls.iter().map(|call| call.scope);
                let mut outer = outer.filter(|&it| !is_own(it)).peekable();
                let root = outer.peek().and_then(|_| own.at(ScopePathId::NONE));
                let mut path = outer.chain(names::inwards(own.path()));
                let grafted = root.and_then(|root| path.try_fold(root, Tally::child));
                Self {
                    generation: GENERATION.load(Relaxed),
                    own,
                    grafted: grafted.unwrap_or(own),
                }
            });
        }
        self.grafted
    }
}
