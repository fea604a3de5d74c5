//! One open frame on a thread's stack of scopes.

use super::high_water::{Accumulator, HighWater};
use super::{Context, Measurement, Tally};
use crate::data::raw::{ScopeId, ScopePathId};
use crate::store::histogram::Spare;
use crate::sys::clock;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Names a frame, among all that any thread ever opens.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Serial(pub(super) NonZeroU64);

/// A call in progress. A future's call leaves the stack between polls.
pub(super) struct Call {
    pub(super) scope: ScopeId,
    /// The clock's ticks when it began.
    pub(super) began: Option<NonZeroU64>,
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
            flushed: HighWater::EMPTY,
            accumulator: None,
        }
    }

    #[inline(always)]
    pub(super) fn start_clock(&mut self) {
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
        tally.offer_call_peak(self.flushed.rise);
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
        }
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
}

impl Frame {
    /// Credits `summary` to this frame, in which `tally` counts. Returns what the frame below has
    /// done and has not been credited with.
    pub(super) fn flush(&mut self, summary: HighWater, tally: &Tally) -> HighWater {
        let outer = std::mem::take(&mut self.outer_summary);
        match &mut self.role {
            _ if summary.is_empty() => return outer,
            Role::Call(call) => _ = call.absorb(summary, tally),
            Role::Carried(context) => {
                for accumulator in context.accumulators() {
                    let rise = accumulator.add(summary).rise;
                    // The call itself may be over, or may not flush for a long time.
                    if let Some(tally) = tally
                        .at(ScopePathId::NONE)
                        .and_then(|root| root.child(accumulator.scope))
                    {
                        tally.offer_call_peak(rise);
                    }
                }
                return outer;
            }
            Role::Measurement(_) => {}
        }
        outer.then(summary)
    }
}
