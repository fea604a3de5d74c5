//! The open scopes of one thread or task, in a form that another can enter.

use super::flow::Meter;
use super::frame::Role;
use super::probe::WeakProbe;
use super::{Guard, Probe};
use crate::raw::ScopePathId;
use crate::state;
use crate::thread::Local;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The scopes and probes that were open where it was taken.
#[derive(Clone, Default)]
pub struct Context(Option<Arc<Open>>);

struct Open {
    path: ScopePathId,
    meters: Vec<Arc<Meter>>,
    /// Weak, so that work which outlives a probe is not slowed by it.
    probes: Vec<WeakProbe>,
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

    /// Makes this thread's work count for those scopes and probes. It is no new call of them.
    pub fn enter(&self) -> Guard {
        if state::is_recording() {
            Guard::open(Role::Carried(self.clone()))
        } else {
            Guard::new(None)
        }
    }

    pub(super) fn new(path: ScopePathId, meters: Vec<Arc<Meter>>, probes: &[Probe]) -> Self {
        let is_empty = path == ScopePathId::NONE && probes.is_empty();
        let probes = probes.iter().map(Probe::downgrade).collect();
        Self((!is_empty).then(|| {
            Arc::new(Open {
                path,
                meters,
                probes,
            })
        }))
    }

    pub(super) fn path(&self) -> ScopePathId {
        self.0.as_ref().map_or(ScopePathId::NONE, |open| open.path)
    }

    pub(super) fn meters(&self) -> impl Iterator<Item = &Arc<Meter>> {
        self.0.iter().flat_map(|open| &open.meters)
    }

    /// Leaving ended calls out keeps a chain of tasks that spawn each other from growing.
    pub(super) fn unended_meters(&self) -> impl Iterator<Item = Arc<Meter>> {
        self.meters()
            .filter(|meter| !meter.ended.load(Relaxed))
            .cloned()
    }

    pub(super) fn probes(&self) -> impl Iterator<Item = Probe> {
        self.0
            .iter()
            .flat_map(|open| &open.probes)
            .filter_map(WeakProbe::upgrade)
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
