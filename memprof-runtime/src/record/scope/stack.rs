//! A thread's stack of open frames.
//!
//! An event only updates one running [`HighWater`], that of the top frame. A frame that opens saves it
//! and starts afresh; one that closes appends its own to what it saved. *Flushing* pushes all
//! unflushed summaries down the stack at once, after which frames can be rearranged freely.

use super::all_threads::{self, Graft};
use super::frame::{Call, Frame, Role, Serial, UNSCOPED_BYTES};
use super::high_water::{Accumulator, HighWater};
use super::lane::Seat;
use super::{Context, Event, Measurement, Tally};
use crate::data::limits::{Limit, OPEN_SCOPES};
use crate::data::raw::{ScopeId, ScopePathId, ThreadNameId};
use crate::store::{budget, histogram::Spare};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Flushing takes a step for each frame, so deeper stacks skip the flushing that is optional.
const FLUSHED_DEPTH: usize = 64;

pub(crate) struct Scopes {
    tally: &'static Tally,
    frames: Vec<Frame>,
    summary: HighWater,
    /// The measurements of all open frames, each once.
    measurements: Vec<Measurement>,
    /// Frames that were open across an `await`, each with the poll that it was open in. Their
    /// guards cannot leave this thread, so neither do they.
    parked: Vec<(Serial, Serial, Role)>,
    last_serial: NonZeroU64,
    seat: &'static Seat,
    spare: Spare,
    graft: Graft,
}

impl Scopes {
    pub(crate) fn new(slot: u32) -> Option<Self> {
        Some(Self {
            tally: Tally::unused(),
            frames: Vec::new(),
            summary: HighWater::EMPTY,
            measurements: Vec::new(),
            parked: Vec::new(),
            last_serial: NonZeroU64::MIN | u64::from(slot) << 44,
            seat: Seat::new()?,
            spare: Spare::default(),
            graft: Graft::new(),
        })
    }

    /// The thread counts under `name`, or under `other_name` if there is no room for that.
    pub(crate) fn begin_thread(
        &mut self,
        name: ThreadNameId,
        other_name: fn() -> ThreadNameId,
    ) -> Option<()> {
        let own = self.seat.take_lane(name, budget::admits_detail);
        self.tally = own.or_else(|| self.seat.take_lane(other_name(), || true))?;
        Some(())
    }

    /// Closes the frames whose guards were leaked.
    pub(crate) fn end_thread(&mut self) {
        while let Some(top) = self.frames.last() {
            self.close(top.serial);
        }
        self.parked.clear();
        self.seat.give_lane_back();
    }

    #[inline(always)]
    pub(crate) fn tally(&self) -> &'static Tally {
        self.tally
    }

    /// The same, inside the scopes that are open on every thread.
    #[inline(always)]
    pub(crate) fn tally_in_all_scopes(&mut self) -> &'static Tally {
        match all_threads::is_any_open() {
            true => self.graft.tally(self.tally),
            false => self.tally,
        }
    }

    /// Counts in that tally for one event. Returns the one to give to [`Self::count_in`] afterwards.
    #[inline(always)]
    pub(crate) fn count_in_all_scopes(&mut self) -> &'static Tally {
        let tally = self.tally_in_all_scopes();
        std::mem::replace(&mut self.tally, tally)
    }

    #[inline(always)]
    pub(crate) fn count_in(&mut self, tally: &'static Tally) {
        self.tally = tally;
    }

    #[inline(always)]
    pub(crate) fn are_none_open(&self) -> bool {
        self.frames.is_empty()
    }

    /// Counts a host block of `size` that had `old_size` before.
    #[inline(always)]
    pub(crate) fn count_allocation(&mut self, size: u64, old_size: u64) {
        self.tally.count_allocation(size);
        if !self.frames.is_empty() {
            self.summary.add(size, old_size);
        }
    }

    #[inline(always)]
    pub(crate) fn count_free(&mut self, size: u64) {
        if !self.frames.is_empty() {
            self.summary.add(0, size);
        }
    }

    /// Flushes when the thread has published its bytes. That keeps the call peaks of calls that
    /// are long or are shared between threads as close to the truth as the domain's peak.
    #[inline(always)]
    pub(crate) fn note_published(&mut self, published: &mut u64) {
        if *published != 0 {
            self.after_publishing(std::mem::take(published));
        }
    }

    #[cold]
    fn after_publishing(&mut self, risen_bytes: u64) {
        if self.tally.path() == ScopePathId::NONE {
            UNSCOPED_BYTES.fetch_add(risen_bytes, Relaxed);
        }
        if self.frames.len() <= FLUSHED_DEPTH {
            self.flush();
        }
    }

    #[inline(never)]
    pub(crate) fn flush(&mut self) {
        let (mut summary, mut tally) = (std::mem::take(&mut self.summary), self.tally);
        for frame in self.frames.iter_mut().rev() {
            (summary, tally) = (frame.flush(summary, tally), frame.outer_tally);
        }
    }

    pub(crate) fn is_measured(&self) -> bool {
        !self.measurements.is_empty()
    }

    pub(crate) fn tell_measurements(&self, event: Event) {
        self.measurements
            .iter()
            .for_each(|measurement| measurement.tell(event));
        if all_threads::is_any_open() {
            all_threads::tell(event, self);
        }
    }

    pub(super) fn tells(&self, measurement: &Measurement) -> bool {
        self.measurements.iter().any(|known| known.is(measurement))
    }

    /// The accumulators that flushing brings this thread's events to.
    pub(super) fn shared_calls(&self) -> impl Iterator<Item = &Arc<Accumulator>> {
        let carried = self
            .frames
            .iter()
            .rposition(|it| matches!(it.role, Role::Carried(_)));
        self.frames[carried.unwrap_or(0)..]
            .iter()
            .flat_map(|frame| match &frame.role {
                Role::Call(call) => call.accumulator(),
                Role::Carried(context) => context.accumulators(),
                Role::Measurement(_) => &[],
            })
    }

    fn add_measurements(measurements: &mut Vec<Measurement>, role: &Role) {
        let mut add = |measurement: Measurement| {
            if !measurements.iter().any(|known| known.is(&measurement)) {
                measurements.push(measurement);
            }
        };
        match role {
            Role::Call(_) => {}
            Role::Carried(context) => context.measurements().for_each(add),
            Role::Measurement(measurement) => add(measurement.clone()),
        }
    }

    fn recollect_measurements(&mut self) {
        if self.is_measured() {
            self.measurements.clear();
            self.frames
                .iter()
                .for_each(|frame| Self::add_measurements(&mut self.measurements, &frame.role));
        }
    }

    #[inline(always)]
    fn has_room(&mut self) -> bool {
        self.frames.len() < self.frames.capacity() || self.grow()
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let grown = self.frames.len() < OPEN_SCOPES && self.frames.try_reserve(1).is_ok();
        if !grown {
            Limit::OpenScopes.pass();
        }
        grown
    }

    #[inline(always)]
    fn next_serial(&mut self) -> Serial {
        self.last_serial = self.last_serial.saturating_add(1);
        Serial(self.last_serial)
    }

    /// The fast way to open the frame of a plain call.
    #[inline(always)]
    pub(super) fn begin_call(&mut self, scope: ScopeId) -> Option<Serial> {
        let inside = self.tally.child(scope)?;
        inside.count_call();
        self.has_room().then_some(())?;
        let (serial, len) = (self.next_serial(), self.frames.len());
        // PERF: `Vec::push` would build the frame on the stack and copy it, at twice the cost.
        let frame = self.frames.spare_capacity_mut().first_mut()?.write(Frame {
            serial,
            role: Role::Call(Call::new(scope)),
            outer_tally: std::mem::replace(&mut self.tally, inside),
            outer_summary: std::mem::take(&mut self.summary),
            unscoped_before: UNSCOPED_BYTES.load(Relaxed),
        });
        if let Role::Call(call) = &mut frame.role {
            call.start_clock();
        }
        // SAFETY: the frame after the last was just written.
        unsafe { self.frames.set_len(len + 1) };
        Some(serial)
    }

    /// The fast way to close a frame. False unless it is the top one, and a plain call.
    #[inline(always)]
    pub(super) fn end_top_call(&mut self, serial: Serial, now: u64) -> bool {
        let top = self.frames.last_mut().filter(|top| top.serial == serial);
        let Some(Frame {
            role: Role::Call(call),
            outer_tally,
            outer_summary,
            unscoped_before,
            ..
        }) = top
        else {
            return false;
        };
        if call.is_shared() {
            return false;
        }
        call.end(now, self.summary, self.tally, &mut self.spare);
        self.tally.note_unscoped_since(*unscoped_before);
        self.summary = if self.summary.is_empty() {
            *outer_summary
        } else {
            outer_summary.then(self.summary)
        };
        self.tally = outer_tally;
        // SAFETY: the vector gets shorter. A call that is not shared owns nothing to drop.
        unsafe { self.frames.set_len(self.frames.len() - 1) };
        true
    }

    /// Opens a frame, or gives the role back.
    pub(super) fn open(&mut self, role: Role) -> Result<Serial, Role> {
        let serial = self.next_serial();
        self.reopen(serial, role).map(|()| serial)
    }

    fn reopen(&mut self, serial: Serial, mut role: Role) -> Result<(), Role> {
        let Some(inside) = role.tally_inside(self.tally).filter(|_| self.has_room()) else {
            return Err(role);
        };
        match &mut role {
            Role::Call(call) if call.began.is_none() => {
                inside.count_call();
                call.start_clock();
            }
            // The calls that it works for may be on this very stack, with earlier summary unflushed.
            Role::Carried(_) if self.frames.len() <= FLUSHED_DEPTH => self.flush(),
            _ => {}
        }
        Self::add_measurements(&mut self.measurements, &role);
        let outer_tally = std::mem::replace(&mut self.tally, inside);
        let outer_summary = std::mem::take(&mut self.summary);
        self.frames.push(Frame {
            serial,
            role,
            outer_tally,
            outer_summary,
            unscoped_before: UNSCOPED_BYTES.load(Relaxed),
        });
        Ok(())
    }

    fn pop(&mut self) -> Option<(Serial, Role)> {
        let mut top = self.frames.pop()?;
        self.summary = top.flush(self.summary, self.tally);
        self.tally = top.outer_tally;
        if !matches!(top.role, Role::Call(_)) {
            self.recollect_measurements();
        }
        Some((top.serial, top.role))
    }

    /// Takes a frame off the stack, and parks the frames above it under its serial.
    pub(super) fn suspend(&mut self, serial: Serial) -> Option<Role> {
        let position = self
            .frames
            .iter()
            .rposition(|frame| frame.serial == serial)?;
        while self.frames.len() > position + 1 {
            let (inner, role) = self.pop()?;
            self.parked.push((serial, inner, role));
        }
        Some(self.pop()?.1)
    }

    /// Reopens the frames that were parked under `serial`, on top of whatever is open now.
    pub(super) fn unpark(&mut self, serial: Serial) {
        while let Some(outermost) = self.parked.iter().rposition(|&(under, ..)| under == serial) {
            let (_, inner, role) = self.parked.remove(outermost);
            _ = self.reopen(inner, role);
        }
    }

    /// Closes any frame. The frames above it stay open, but are no longer inside it.
    pub(super) fn close(&mut self, serial: Serial) {
        let role = self.suspend(serial).or_else(|| {
            let position = self
                .parked
                .iter()
                .position(|&(_, parked, _)| parked == serial)?;
            Some(self.parked.remove(position).2)
        });
        if let Some(role) = role {
            self.end(role);
        }
        self.unpark(serial);
    }

    /// Ends a role that is not on the stack.
    pub(super) fn end(&mut self, role: Role) {
        if let Role::Call(mut call) = role
            && let Some(tally) = self.tally.child(call.scope)
        {
            call.end(
                crate::sys::clock::ticks(),
                HighWater::EMPTY,
                tally,
                &mut self.spare,
            );
        }
    }

    /// What another thread needs to work for the frames that are open here.
    pub(super) fn context(&mut self) -> Context {
        self.flush();
        let mut accumulators = Vec::new();
        for frame in self.frames.iter_mut().rev() {
            match &mut frame.role {
                Role::Call(call) => accumulators.push(call.share()),
                Role::Carried(context) => {
                    accumulators.extend(context.unended_accumulators());
                    break;
                }
                Role::Measurement(_) => {}
            }
        }
        Context::new(self.tally.path(), accumulators, &self.measurements)
    }
}
