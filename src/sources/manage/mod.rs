//! Tag memory, pool it, and size batches to it. All of it feeds the same profile.
//!
//! | You want to | Use |
//! |---|---|
//! | see memory that is not a plain heap block: pinned, mapped, CUDA, an arena | [`Domain`] |
//! | split the peak by what memory is for | [`Purpose`], [`Shape`] |
//! | stop making the same buffers again and again | [`Pool`]; on a GPU, `GpuPool` |
//! | slow producers down before memory runs out | [`Budget`], [`batches`] |
//! | find the largest batch that fits | [`Planner`], [`estimate_batch`] |
//!
//! Pools, budgets and estimates also work where [`Allocator`](crate::Allocator) is not installed
//! or is off. Domains and tags then do nothing, and a [`Planner`] gives an error.

#![forbid(unsafe_code)]

mod batches;
mod blocks;
mod budget;
mod domain;
mod error;
mod plan;
pub(crate) mod pool;
pub(crate) mod purpose;
mod search;
mod shape;

pub use crate::profile::managed::{Backing, Element};
pub use batches::{Oversized, batches};
pub use budget::{Budget, Reservation};
pub use domain::{Allocation, Domain};
pub use error::Error;
pub use plan::{Plan, Planner};
pub use pool::PoolStats;
pub use pool::host::{Pool, Pooled};
pub use purpose::Purpose;
pub use shape::{Shape, estimate_batch};

use memprof_runtime::raw::{LimitPassed, Snapshot};

use crate::{process::source::Event, profile::managed::Managed};

pub(super) fn on_event(event: &mut Event<'_>) {
    match event {
        Event::Pressure(pressure) => pool::host::give_way_to(*pressure),
        Event::Describe(profile) => profile.managed = describe(&mut profile.recording),
        _ => {}
    }
}

/// The managed part of a profile. The limits that were passed go into `recording`.
fn describe(recording: &mut Snapshot) -> Managed {
    let mut managed = Managed::default();
    let mut pass = |kind: &str, message: String| {
        let kind = kind.into();
        recording.limits.push(LimitPassed { kind, message });
    };
    let whole = [
        domain::describe(&mut managed, &mut pass),
        pool::list::describe(&mut managed, &mut pass),
        // Last, so that it has the mark of every block above.
        purpose::describe(&mut managed, &mut pass),
    ];
    if whole.contains(&None) {
        let message = "a table of tags, declared domains or pools stayed locked, and is left out";
        pass("managed-busy", message.into());
    }
    managed
}

/// Notes a limit that was passed: its kind, and a line for people.
type Pass<'a> = &'a mut dyn FnMut(&str, String);
