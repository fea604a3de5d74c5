//! The open scopes of one thread or task, in a form that another can enter.

use super::frame::Role;
use super::high_water::Accumulator;
use super::measurement::WeakMeasurement;
use super::{Guard, Measurement};
use crate::data::raw::ScopePathId;
use crate::record::state;
use crate::record::thread::Local;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The scopes and measurements that were open where it was taken.
#[derive(Clone, Default)]
pub struct Context(Option<Arc<Open>>);

struct Open {
    path: ScopePathId,
    accumulators: Vec<Arc<Accumulator>>,
    /// Weak, so that work which outlives a measurement is not slowed by it.
    measurements: Vec<WeakMeasurement>,
}

impl Context {
    /// What is open on this thread now.
    pub fn current() -> Self {
        let context = || Local::get().with_lasting_thread(|thread| thread.scopes.context());
        state::is_recording()
            .then(context)
            .flatten()
            .unwrap_or_default()
    }

    /// Makes this thread's work count for those scopes and measurements. It is no new call of them.
    pub fn enter(&self) -> Guard {
        if state::is_recording() {
            Guard::open(Role::Carried(self.clone()))
        } else {
            Guard::new(None)
        }
    }

    pub(super) fn new(
        path: ScopePathId,
        accumulators: Vec<Arc<Accumulator>>,
        measurements: &[Measurement],
    ) -> Self {
        let is_empty = path == ScopePathId::NONE && measurements.is_empty();
        let measurements = measurements.iter().map(Measurement::downgrade).collect();
        Self((!is_empty).then(|| {
            Arc::new(Open {
                path,
                accumulators,
                measurements,
            })
        }))
    }

    pub(super) fn path(&self) -> ScopePathId {
        self.0.as_ref().map_or(ScopePathId::NONE, |open| open.path)
    }

    pub(super) fn accumulators(&self) -> &[Arc<Accumulator>] {
        self.0.as_ref().map_or(&[], |open| &open.accumulators)
    }

    /// Leaving ended calls out keeps a chain of tasks that spawn each other from growing.
    pub(super) fn unended_accumulators(&self) -> impl Iterator<Item = Arc<Accumulator>> {
        self.accumulators()
            .iter()
            .filter(|accumulator| !accumulator.ended.load(Relaxed))
            .cloned()
    }

    pub(super) fn measurements(&self) -> impl Iterator<Item = Measurement> {
        self.0
            .iter()
            .flat_map(|open| &open.measurements)
            .filter_map(WeakMeasurement::upgrade)
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Context")
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}
