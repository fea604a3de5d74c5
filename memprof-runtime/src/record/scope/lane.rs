//! Hands the tallies of a thread that ends to the next thread of the same name.
//!
//! A lane is a tally outside every scope, with all that were reached from it. So the tallies grow
//! with the threads of one name that run at the same time, and not with those that have ended.

use super::Tally;
use crate::data::limits::THREAD_NAMES;
use crate::data::raw::ThreadNameId;
use crate::store::{Arena, Lock, Zeroed};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy)]
struct Lanes {
    /// For each name, the id of a lane that no thread has. The others follow by `Tally::next_idle`.
    /// Besides the program's names there are `(unnamed)` and `(other threads)`.
    idle: [u32; THREAD_NAMES as usize + 2],
    /// The allocations of all those lanes, and their bytes.
    idle_totals: (u64, u64),
}

/// Protects who has which lane.
static LANES: Lock<Lanes> = Lock::new(Lanes {
    idle: [0; _],
    idle_totals: (0, 0),
});
static SEATS: Arena<Seat> = Arena::new();

/// Holds the id of one running thread's lane, or zero.
pub(super) struct Seat(AtomicU32);

// SAFETY: zero is a number.
unsafe impl Zeroed for Seat {}

impl Seat {
    pub(super) fn new() -> Option<&'static Self> {
        Some(SEATS.push()?.1)
    }

    fn lane(&self) -> Option<&'static Tally> {
        Tally::get(self.0.load(Relaxed))
    }

    /// Takes an idle lane of this name, or else a new one if `may_add` agrees.
    pub(super) fn take_lane(
        &self,
        name: ThreadNameId,
        may_add: fn() -> bool,
    ) -> Option<&'static Tally> {
        let mut lanes = LANES.lock();
        let idle = lanes.idle.get_mut(name.index())?;
        let lane = Tally::get(*idle).or_else(|| may_add().then(|| Tally::new_lane(name))?)?;
        *idle = lane.next_idle.load(Relaxed);
        let ((allocations, bytes), (fewer, less)) = (lanes.idle_totals, lane.lane_totals());
        lanes.idle_totals = (allocations.wrapping_sub(fewer), bytes.wrapping_sub(less));
        self.0.store(lane.id(), Relaxed);
        Some(lane)
    }

    pub(super) fn give_lane_back(&self) {
        let Some(lane) = self.lane() else { return };
        let mut lanes = LANES.lock();
        let idle = &mut lanes.idle[lane.thread().index()];
        lane.next_idle
            .store(std::mem::replace(idle, lane.id()), Relaxed);
        lanes.idle_totals = add(lanes.idle_totals, lane.lane_totals());
        self.0.store(0, Relaxed);
    }
}

pub(super) fn add(one: (u64, u64), other: (u64, u64)) -> (u64, u64) {
    (one.0.wrapping_add(other.0), one.1.wrapping_add(other.1))
}

/// The host's allocations and their bytes.
pub(crate) fn host_totals() -> (u64, u64) {
    let lanes = LANES.lock();
    let running = SEATS.iter().filter_map(Seat::lane);
    running.map(Tally::lane_totals).fold(lanes.idle_totals, add)
}
