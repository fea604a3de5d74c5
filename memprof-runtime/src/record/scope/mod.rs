//! Scopes: named stretches of work, on a thread or in a future.
//!
//! Each thread has a stack of open frames. The top one says which `Tally` counts its
//! allocations, and with that the scope path of their sites. Everything here is inert unless
//! memprof is recording.

mod all_threads;
mod context;
mod cpu_events;
mod frame;
mod high_water;
mod lane;
mod measurement;
mod names;
mod stack;
mod tally;
mod task;

pub use all_threads::AllThreads;
pub use context::Context;
pub use cpu_events::CpuEvents;
pub use frame::{heap_level_kib, heap_rise_since};
pub(crate) use lane::host_totals;
pub(crate) use measurement::Event;
pub use measurement::{DomainReading, Measurement, Reading};
pub use names::{Callsite, named};
pub(crate) use stack::Scopes;
pub(crate) use tally::{Tally, forget_extremes, read, sum_tallies};
pub use task::{Resumed, Task};

use crate::data::raw::ScopeId;
use crate::record::state;
use crate::record::thread::Local;
use frame::{Role, Serial};
use std::marker::PhantomData;

/// Keeps a frame open on this thread. Guards can be dropped in any order.
#[must_use = "the scope ends when the guard is dropped"]
#[derive(Debug)]
pub struct Guard {
    frame: Option<Serial>,
    on_this_thread: PhantomData<*const ()>,
}

impl Guard {
    #[inline(always)]
    fn new(frame: Option<Serial>) -> Self {
        Self {
            frame,
            on_this_thread: PhantomData,
        }
    }

    fn open(role: Role) -> Self {
        Self::new(
            Local::get()
                .with_lasting_thread(|thread| thread.scopes.open(role).ok())
                .flatten(),
        )
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(frame) = self.frame {
            close(frame);
        }
    }
}

/// Begins a call of `scope`.
#[inline]
pub fn enter(scope: ScopeId) -> Guard {
    Guard::new(if state::is_recording() {
        begin_call(scope)
    } else {
        None
    })
}

#[inline(never)]
fn begin_call(scope: ScopeId) -> Option<Serial> {
    let local = Local::get();
    local.revoke_credit();
    let fast = local.fast_path(
        #[inline(always)]
        |thread| thread.scopes.begin_call(scope),
    );
    fast.unwrap_or_else(|| begin_call_slowly(local, scope))
}

#[cold]
fn begin_call_slowly(local: &Local, scope: ScopeId) -> Option<Serial> {
    local.with_lasting_thread(|thread| thread.scopes.begin_call(scope))?
}

#[inline(never)]
fn close(frame: Serial) {
    // Reading the clock first keeps memprof's own work out of the duration.
    let now = crate::sys::clock::ticks();
    let local = Local::get();
    if local.fast_path(
        #[inline(always)]
        |thread| thread.scopes.end_top_call(frame, now),
    ) != Some(true)
    {
        close_slowly(local, frame);
    }
}

#[cold]
fn close_slowly(local: &Local, frame: Serial) {
    local.with_lasting_thread(|thread| thread.scopes.close(frame));
}
