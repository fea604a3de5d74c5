//! One open frame on a thread's stack of scopes.

use super::high_water::{Accumulator, HighWater};
use super::{Context, Measurement, Tally};
use crate::data::raw::{DomainId, ScopeId};
use crate::ledger::LEDGER;
use crate::store::histogram::Spare;
use crate::sys::clock;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The rises of the host's live bytes that threads published while they were in no scope.
pub(super) static UNSCOPED_BYTES: AtomicU64 = AtomicU64::new(0);

/// The host's published live bytes, at the cost of one load. They are in KiB and wrapped round, so
/// that they fit beside a [`ScopeId`].
#[inline(always)]
pub fn heap_level_kib() -> i32 {
    (LEDGER.published_bytes(DomainId::HOST) >> 10) as i32
}

/// By how many bytes they have risen since they were at that level.
#[inline(always)]
pub fn heap_rise_since(level_kib: i32) -> i64 {
    i64::from(heap_level_kib().wrapping_sub(level_kib)) << 10
}

/// Names a frame, among all that any thread ever opens.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Serial(pub(super) NonZeroU64);

/// A call in progress. A future's call leaves the stack between polls.
pub(super) struct Call {
    pub(super) scope: ScopeId,
    /// The clock's ticks when it began.
    pub(super) began: Option<NonZeroU64>,
    began_at_kib: i32,
    /// What it did up to the last flushing, unless the accumulator has that.
    flushed: HighWater,
    /// There once its scope is carried to another thread.
    accumulator: Option<Arc<Accumulator>>,
}

impl Call {
    #[inline(always)]
    pub(super) fn new(scope: ScopeId) -> Self {
        Self {
            scope,
            began: None,
            began_at_kib: 0,
            flushed: HighWater::EMPTY,
            accumulator: None,
        }
    }

    #[inline(always)]
    pub(super) fn start_clock(&mut self) {
        self.began_at_kib = heap_level_kib();
        self.began = Some(NonZeroU64::MIN | clock::ticks());
    }

    #[inline(always)]
    pub(super) fn is_shared(&self) -> bool {
        self.accumulator.is_some()
    }

    /// Adds `summary`, and returns the bytes that the call has allocated.
    #[inline(always)]
    fn absorb(&mut self, summary: HighWater, tally: &Tally) -> u64 {
        if let Some(accumulator) = &self.accumulator {
            self.flushed = accumulator.add(summary);
        } else if summary.is_empty() {
            return self.flushed.allocated;
        } else {
            self.flushed = self.flushed.then(summary);
        }
        tally.offer_call_peak(self.flushed.rise, || {
            let heap_rise = heap_rise_since(self.began_at_kib);
            self.flushed.net.saturating_sub(heap_rise).max(0) as u64
        });
        self.flushed.allocated
    }

    /// Ends the call at the clock's tick `now`, after `summary`.
    #[inline(always)]
    pub(super) fn end(&mut self, now: u64, summary: HighWater, tally: &Tally, spare: &mut Spare) {
        let Some(began) = self.began.take() else {
            return;
        };
        let ticks = now.saturating_sub(began.get());
        tally.count_ended_call(ticks, self.absorb(summary, tally), spare);
        if let Some(accumulator) = &self.accumulator {
            accumulator.ended.store(true, Relaxed);
            super::all_threads::call_ended(accumulator);
        }
    }

    pub(super) fn accumulator(&self) -> &[Arc<Accumulator>] {
        self.accumulator.as_slice()
    }

    pub(super) fn share(&mut self) -> Arc<Accumulator> {
        self.accumulator
            .get_or_insert_with(|| Arc::new(Accumulator::new(self.scope, self.flushed)))
            .clone()
    }
}

/// Why a frame is open.
pub(super) enum Role {
    Call(Call),
    /// Work for the scopes of another thread or task. The frames below it are not its callers.
    Carried(Context),
    Measurement(Measurement),
}

impl Role {
    /// The tally that counts inside this frame, when `outer` counts outside it.
    pub(super) fn tally_inside(&self, outer: &'static Tally) -> Option<&'static Tally> {
        match self {
            Self::Call(call) => outer.child(call.scope),
            Self::Carried(context) => outer.at(context.path()),
            Self::Measurement(_) => Some(outer),
        }
    }
}

pub(super) struct Frame {
    pub(super) serial: Serial,
    pub(super) role: Role,
    /// The tally that counts outside this frame.
    pub(super) outer_tally: &'static Tally,
    /// What the frame below did between its last flushing and this frame's opening.
    pub(super) outer_summary: HighWater,
    /// [`UNSCOPED_BYTES`] when it opened.
    pub(super) unscoped_before: u64,
}

impl Frame {
    /// Credits `summary` to this frame, in which `tally` counts. Returns what the frame below has
    /// done and has not been credited with.
    pub(super) fn flush(&mut self, summary: HighWater, tally: &Tally) -> HighWater {
        let outer = std::mem::take(&mut self.outer_summary);
        if let Role::Call(_) = self.role {
            tally.note_unscoped_since(self.unscoped_before);
        }
        match &mut self.role {
            _ if summary.is_empty() => return outer,
            Role::Call(call) => _ = call.absorb(summary, tally),
            Role::Carried(context) => {
                for accumulator in context.accumulators() {
                    accumulator.add_from_outside(summary, tally);
                }
                return outer;
            }
            Role::Measurement(_) => {}
        }
        outer.then(summary)
    }
}
