//! One open frame on a thread's stack of scopes.

use super::flow::{Flow, Meter};
use super::{Context, Probe, Tally};
use crate::clock;
use crate::histogram::Spare;
use crate::raw::{ScopeId, ScopePathId};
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
    /// What it did up to the last settling, unless the meter has that.
    settled: Flow,
    /// There once its scope is carried to another thread.
    meter: Option<Arc<Meter>>,
}

impl Call {
    #[inline(always)]
    pub(super) fn new(scope: ScopeId) -> Self {
        Self {
            scope,
            began: None,
            settled: Flow::EMPTY,
            meter: None,
        }
    }

    #[inline(always)]
    pub(super) fn start_clock(&mut self) {
        self.began = Some(NonZeroU64::MIN | clock::ticks());
    }

    #[inline(always)]
    pub(super) fn is_shared(&self) -> bool {
        self.meter.is_some()
    }

    /// Adds `flow`, and returns the bytes that the call has allocated.
    #[inline(always)]
    fn absorb(&mut self, flow: Flow, tally: &Tally) -> u64 {
        if let Some(meter) = &self.meter {
            self.settled = meter.add(flow);
        } else if flow.is_empty() {
            return self.settled.allocated;
        } else {
            self.settled = self.settled.then(flow);
        }
        tally.offer_call_peak(self.settled.rise);
        self.settled.allocated
    }

    /// Ends the call at the clock's tick `now`, after `flow`.
    #[inline(always)]
    pub(super) fn end(&mut self, now: u64, flow: Flow, tally: &Tally, spare: &mut Spare) {
        let Some(began) = self.began.take() else {
            return;
        };
        let ticks = now.saturating_sub(began.get());
        tally.count_ended_call(ticks, self.absorb(flow, tally), spare);
        if let Some(meter) = &self.meter {
            meter.ended.store(true, Relaxed);
        }
    }

    pub(super) fn share(&mut self) -> Arc<Meter> {
        self.meter
            .get_or_insert_with(|| Arc::new(Meter::new(self.scope, self.settled)))
            .clone()
    }
}

/// Why a frame is open.
pub(super) enum Role {
    Call(Call),
    /// Work for the scopes of another thread or task. The frames below it are not its callers.
    Carried(Context),
    Probe(Probe),
}

impl Role {
    /// The tally that counts inside this frame, when `outer` counts outside it.
    pub(super) fn tally_inside(&self, outer: &'static Tally) -> Option<&'static Tally> {
        match self {
            Self::Call(call) => outer.child(call.scope),
            Self::Carried(context) => outer.at(context.path()),
            Self::Probe(_) => Some(outer),
        }
    }
}

pub(super) struct Frame {
    pub(super) serial: Serial,
    pub(super) role: Role,
    /// The tally that counts outside this frame.
    pub(super) outer_tally: &'static Tally,
    /// What the frame below did between its last settling and this frame's opening.
    pub(super) outer_flow: Flow,
}

impl Frame {
    /// Credits `flow` to this frame, in which `tally` counts. Returns what the frame below has
    /// done and has not been credited with.
    pub(super) fn settle(&mut self, flow: Flow, tally: &Tally) -> Flow {
        let outer = std::mem::take(&mut self.outer_flow);
        match &mut self.role {
            _ if flow.is_empty() => return outer,
            Role::Call(call) => _ = call.absorb(flow, tally),
            Role::Carried(context) => {
                for meter in context.meters() {
                    let rise = meter.add(flow).rise;
                    // The call itself may be over, or may not settle for a long time.
                    if let Some(tally) = tally
                        .at(ScopePathId::NONE)
                        .and_then(|root| root.child(meter.scope))
                    {
                        tally.offer_call_peak(rise);
                    }
                }
                return outer;
            }
            Role::Probe(_) => {}
        }
        outer.then(flow)
    }
}
