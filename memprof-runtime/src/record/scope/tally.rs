//! One thread's exact counts in one scope path. They are kept in every mode.

use super::cpu_events::CpuEventTally;
use super::frame::UNSCOPED_BYTES;
use super::names;
use crate::data::raw::{self, DomainId, Place, ScopeId, ScopePathId, ThreadNameId};
use crate::store::histogram::{Histogram, Spare, merge};
use crate::store::{Arena, Counter, Index, Zeroed, budget};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

struct Distribution {
    /// Inverted, so that zeros mean that there is no value yet.
    inverted_min: Counter,
    max: Counter,
    sum: Counter,
    histogram: Histogram,
}

impl Distribution {
    #[inline(always)]
    fn add(&self, value: u64, spare: &mut Spare) {
        self.inverted_min.raise_to(!value);
        self.max.raise_to(value);
        self.sum.add(value);
        self.histogram.add(value, 1, spare);
    }

    /// Adds `count` values to `into`, each times `scale`.
    fn read_into(&self, count: u64, scale: f64, into: &mut raw::Distribution) {
        let scaled = |value: u64| {
            if scale == 1.0 {
                value
            } else {
                (value as f64 * scale).round() as u64
            }
        };
        if let inverted_min @ 1.. = self.inverted_min.get() {
            into.min = into.min.min(scaled(!inverted_min));
        }
        into.max = into.max.max(scaled(self.max.get()));
        into.sum = into.sum.saturating_add(scaled(self.sum.get()));
        let mut histogram = Vec::new();
        self.histogram.read_into(count, &mut histogram);
        histogram
            .into_iter()
            .for_each(|(bound, count)| merge(&mut into.histogram, scaled(bound), count));
    }
}

/// What other threads did during a scope's calls. See the fields of [`raw::Scope`].
pub(super) struct FanOut {
    unscoped_bytes: Counter,
    freed_elsewhere_bytes: Counter,
    pub(super) all_threads_calls: Counter,
    pub(super) shared_calls: Counter,
}

/// Written only by the thread that has its lane.
#[repr(C, align(64))]
pub(crate) struct Tally {
    allocations: Counter,
    allocated_bytes: Counter,
    /// The scope that was last entered from here, and where that led.
    last_scope: AtomicU32,
    last_child: AtomicPtr<Tally>,
    /// The per-call figures of the path's innermost scope.
    calls: Counter,
    ended_calls: Counter,
    /// The ended calls whose futures were dropped before they completed.
    cancelled_calls: Counter,
    /// The ended calls that allocated. Only they are in `bytes_per_call`.
    allocating_calls: Counter,
    /// How many did not, when the extremes were last cleared.
    earlier_idle_calls: Counter,
    call_peak: Counter,
    /// In the clock's ticks.
    durations: Distribution,
    bytes_per_call: Distribution,
    pub(super) fan_out: FanOut,
    pub(super) cpu_events: CpuEventTally,
    id: AtomicU32,
    /// The ids of its lane's first tally, and of the next one in the lane.
    lane: AtomicU32,
    next: AtomicU32,
    /// In the first tally of an idle lane, the id of the next such lane.
    pub(super) next_idle: AtomicU32,
    thread: AtomicU32,
    path: AtomicU32,
    ready: AtomicBool,
}

// SAFETY: null pointers, zeros and `false` are valid.
unsafe impl Zeroed for Tally {}

/// No tally has the id zero.
static TALLIES: Arena<Tally> = Arena::starting_at(1);
/// Tallies by lane and path.
static BY_PLACE: Index = Index::new();
/// Tallies by the tally before and the scope entered.
static BY_PARENT: Index = Index::new();

/// A lane may have this many tallies even past the cap on memory.
const FEW_TALLIES: usize = 16;

impl Tally {
    /// What a thread has before it has a lane. Nothing is counted in it.
    pub(crate) const fn unused() -> &'static Self {
        // SAFETY: the type is `Zeroed`.
        static UNUSED: Tally = unsafe { std::mem::zeroed() };
        &UNUSED
    }

    pub(super) fn get(id: u32) -> Option<&'static Self> {
        TALLIES.get(id).filter(|_| id != 0)
    }

    pub(super) fn new_lane(thread: ThreadNameId) -> Option<&'static Self> {
        Self::new(None, thread, ScopePathId::NONE)
    }

    fn new(lane: Option<&Self>, thread: ThreadNameId, path: ScopePathId) -> Option<&'static Self> {
        let (id, tally) = TALLIES.push()?;
        tally.id.store(id, Relaxed);
        tally.lane.store(lane.map_or(id, Self::id), Relaxed);
        tally.thread.store(thread.0, Relaxed);
        tally.path.store(path.0, Relaxed);
        tally.ready.store(true, Release);
        if let Some(lane) = lane {
            tally.next.store(lane.next.load(Relaxed), Relaxed);
            lane.next.store(id, Release);
        }
        Some(tally)
    }

    pub(super) fn id(&self) -> u32 {
        self.id.load(Relaxed)
    }

    /// This and the tallies that follow it in its lane.
    fn onwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |tally| Self::get(tally.next.load(Acquire)))
    }

    /// The allocations of the lane that this begins, and their bytes.
    pub(super) fn lane_totals(&self) -> (u64, u64) {
        let totals = |tally: &Self| (tally.allocations.get(), tally.allocated_bytes.get());
        self.onwards().map(totals).fold((0, 0), super::lane::add)
    }

    /// The same thread's tally for another path.
    pub(super) fn at(&self, path: ScopePathId) -> Option<&'static Self> {
        let lane = Self::get(self.lane.load(Relaxed))?;
        if path == ScopePathId::NONE {
            return Some(lane);
        }
        let key = u64::from(lane.id()) << 32 | u64::from(path.0);
        Self::get(BY_PLACE.id_or_add(key, || {
            let allowed = lane.onwards().nth(FEW_TALLIES).is_none() || budget::admits_detail();
            Some(
                allowed
                    .then(|| Self::new(Some(lane), self.thread(), path))??
                    .id(),
            )
        })?)
    }

    /// A tally of the same thread for the per-call figures of `scope`.
    pub(super) fn of_scope(&self, scope: ScopeId) -> Option<&'static Self> {
        self.at(ScopePathId::NONE)?.child(scope)
    }

    /// The tally that entering `scope` leads to.
    #[inline(always)]
    pub(super) fn child(&self, scope: ScopeId) -> Option<&'static Self> {
        // SAFETY: the pointer is null or points into `TALLIES`, which is never freed.
        let last = unsafe { self.last_child.load(Relaxed).as_ref() };
        last.filter(|_| self.last_scope.load(Relaxed) == scope.0)
            .or_else(|| self.other_child(scope))
    }

    #[inline(never)]
    fn other_child(&self, scope: ScopeId) -> Option<&'static Self> {
        if scope == names::INERT {
            return None;
        }
        let key = u64::from(self.id()) << 32 | u64::from(scope.0);
        let id = BY_PARENT.id(key).or_else(|| {
            let child = self.at(names::enter_path(self.path(), scope)?)?;
            BY_PARENT.id_or_add(key, || Some(child.id()))
        });
        let child = TALLIES.get(id?)?;
        self.last_scope.store(scope.0, Relaxed);
        self.last_child
            .store(std::ptr::from_ref(child).cast_mut(), Relaxed);
        Some(child)
    }

    pub(super) fn path(&self) -> ScopePathId {
        ScopePathId(self.path.load(Relaxed))
    }

    pub(super) fn thread(&self) -> ThreadNameId {
        ThreadNameId(self.thread.load(Relaxed))
    }

    /// The place of an allocation made now, but for its stack.
    #[inline]
    pub(crate) fn place(&self, domain: DomainId) -> Place {
        Place {
            domain,
            path: self.path(),
            thread: self.thread(),
            ..Place::default()
        }
    }

    #[inline(always)]
    pub(crate) fn count_allocation(&self, size: u64) {
        self.allocations.add(1);
        self.allocated_bytes.add(size);
    }

    pub(crate) fn cancel_allocation(&self, size: u64) {
        self.allocations.add(1_u64.wrapping_neg());
        self.allocated_bytes.add(size.wrapping_neg());
    }

    #[inline(always)]
    pub(super) fn count_call(&self) {
        self.calls.add(1);
    }

    #[inline(always)]
    pub(super) fn offer_call_peak(&self, bytes: i64, freed_elsewhere: impl FnOnce() -> u64) {
        if bytes as u64 > self.call_peak.get() {
            self.call_peak.set(bytes as u64);
            self.fan_out.freed_elsewhere_bytes.set(freed_elsewhere());
        }
    }

    #[inline(always)]
    pub(super) fn note_unscoped_since(&self, before: u64) {
        let bytes = UNSCOPED_BYTES.load(Relaxed).wrapping_sub(before);
        self.fan_out.unscoped_bytes.raise_to(bytes);
    }

    #[inline(always)]
    pub(super) fn count_ended_call(&self, ticks: u64, bytes: u64, spare: &mut Spare) {
        self.durations.add(ticks, spare);
        if bytes > 0 {
            self.bytes_per_call.add(bytes, spare);
            self.allocating_calls.add(1);
        }
        self.ended_calls.add(1);
    }

    pub(super) fn count_cancelled_call(&self) {
        self.cancelled_calls.add(1);
    }

    /// The ended calls that allocated nothing.
    fn idle_calls(&self) -> u64 {
        self.ended_calls
            .get()
            .saturating_sub(self.allocating_calls.get())
    }

    fn read_calls_into(&self, scope: &mut raw::Scope, ns_per_tick: f64) {
        scope.calls += self.calls.get();
        *scope.cancelled_calls.get_or_insert(0) += self.cancelled_calls.get();
        if self.call_peak.get() > scope.call_peak_bytes {
            scope.call_peak_bytes = self.call_peak.get();
            scope.freed_elsewhere_bytes = self.fan_out.freed_elsewhere_bytes.get();
        }
        scope.unscoped_bytes = scope.unscoped_bytes.max(self.fan_out.unscoped_bytes.get());
        scope.all_threads_calls += self.fan_out.all_threads_calls.get();
        scope.shared_calls += self.fan_out.shared_calls.get();
        self.cpu_events.read_into(&mut scope.cpu_events);
        self.durations
            .read_into(self.ended_calls.get(), ns_per_tick, &mut scope.durations);
        self.bytes_per_call
            .read_into(self.allocating_calls.get(), 1.0, &mut scope.bytes_per_call);
        let idle_calls = self.idle_calls();
        merge(&mut scope.bytes_per_call.histogram, 0, idle_calls);
        if idle_calls > self.earlier_idle_calls.get() {
            scope.bytes_per_call.min = 0;
        }
    }
}

fn ready() -> impl Iterator<Item = &'static Tally> {
    TALLIES.iter().filter(|tally| tally.ready.load(Acquire))
}

/// Clears the figures that a baseline cannot be subtracted from. A call that ends at this very
/// moment may be counted on either side.
pub(crate) fn forget_extremes() {
    for tally in ready() {
        tally.call_peak.set(0);
        tally.fan_out.unscoped_bytes.set(0);
        tally.earlier_idle_calls.set(tally.idle_calls());
        for distribution in [&tally.durations, &tally.bytes_per_call] {
            distribution.inverted_min.set(0);
            distribution.max.set(0);
        }
    }
}

/// Fills in the tallies, the paths and the scopes, in that order, so that every id is valid.
pub(crate) fn read(snapshot: &mut raw::Snapshot) {
    let tallies: Vec<_> = ready().collect();
    snapshot.scope_paths = names::paths();
    let empty = || raw::Distribution {
        min: u64::MAX,
        ..raw::Distribution::default()
    };
    let scope = |name| raw::Scope {
        name,
        durations: empty(),
        bytes_per_call: empty(),
        ..raw::Scope::default()
    };
    snapshot.scopes = names::NAMES.all().into_iter().map(scope).collect();

    let ns_per_tick = crate::sys::clock::ns_per_tick();
    for tally in &tallies {
        if let Some(scope) =
            names::path(tally.path()).and_then(|path| snapshot.scopes.get_mut(path.scope.index()))
        {
            tally.read_calls_into(scope, ns_per_tick);
        }
    }
    for scope in &mut snapshot.scopes {
        for distribution in [&mut scope.durations, &mut scope.bytes_per_call] {
            distribution.min = distribution.min.min(distribution.max);
        }
    }
    snapshot.tallies = sum_tallies(tallies.iter().map(|tally| {
        let place = tally.place(DomainId::HOST);
        (place, tally.allocations.get(), tally.allocated_bytes.get())
    }));
}

/// Adds up allocations and their bytes by scope path and thread name, in that order.
pub(crate) fn sum_tallies(parts: impl Iterator<Item = (Place, u64, u64)>) -> Vec<raw::Tally> {
    let mut sums = BTreeMap::<_, raw::Tally>::new();
    for (Place { path, thread, .. }, allocations, bytes) in parts.filter(|part| part.1 > 0) {
        let sum = sums.entry((path, thread)).or_default();
        (sum.path, sum.thread) = (path, thread);
        sum.allocations += allocations;
        sum.allocated_bytes = sum.allocated_bytes.saturating_add(bytes);
    }
    sums.into_values().collect()
}
