//! Which resources there were at the peak, without a copy of them at each new high.
//!
//! They are those from before the peak that are still there, and those that have ended since.

use std::cmp::Reverse;

use memprof_runtime::raw::SiteId;
use rustc_hash::FxHashMap;

use crate::profile::gpu::{Alike, Amount, Peak, Resource, State, States};
use crate::sources::gpu::track::limits::PEAK_GROUPS;
use crate::sources::gpu::track::resource::{Entry, ResourceId};

#[derive(Clone, Default)]
pub(super) struct AtPeak {
    time_ns: u64,
    states: States,
    /// By site, size and state.
    groups: FxHashMap<(SiteId, u64, State), Alike>,
}

impl AtPeak {
    pub(super) fn bytes(&self) -> u64 {
        self.states.live.bytes + self.states.retained.bytes
    }

    /// To be called after each creation.
    pub(super) fn offer(&mut self, states: &States, time_ns: u64) {
        if states.live.bytes + states.retained.bytes > self.bytes() {
            *self = Self {
                time_ns,
                states: *states,
                groups: FxHashMap::default(),
            };
        }
    }

    /// Counts a resource if it was there at the peak. To be called as it ends.
    pub(super) fn count(&mut self, entry: &Entry, describe: impl FnOnce(&Entry) -> Resource) {
        if entry.made_ns > self.time_ns {
            return;
        }
        let state = match entry.dropped_ns {
            Some(dropped_ns) if dropped_ns <= self.time_ns => State::Retained,
            _ => State::Live,
        };
        let group = self.groups.entry((entry.site, entry.spec.bytes, state));
        let group = group.or_insert_with(|| Alike {
            amount: Amount::default(),
            example: Resource {
                state,
                traffic: None,
                ..describe(entry)
            },
        });
        group.amount.add(entry.spec.bytes);
    }

    pub(super) fn describe(
        &self,
        entries: &FxHashMap<ResourceId, Entry>,
        describe: impl Fn(&Entry) -> Resource,
    ) -> Option<Peak> {
        let mut all = self.clone();
        entries
            .values()
            .for_each(|entry| all.count(entry, &describe));
        let mut groups = Vec::from_iter(all.groups.into_values());
        groups.sort_by_key(|it| (Reverse(it.amount.bytes), it.example.id));
        groups.truncate(PEAK_GROUPS);
        (self.bytes() > 0).then_some(Peak {
            time_ns: self.time_ns,
            live: self.states.live,
            retained: self.states.retained,
            groups,
        })
    }
}
