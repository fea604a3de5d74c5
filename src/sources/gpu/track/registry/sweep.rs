//! Finds the releases that no wrapper announced, and says whose each allocation is.

use std::collections::BTreeSet;

use super::Registry;
use crate::profile::gpu::{Owner, State};
use crate::sources::gpu::track::label;
use crate::sources::gpu::track::layout::{Claim, Report};
use crate::sources::gpu::track::resource::{Custody, Entry, Witness};

impl Registry {
    /// Settles what can be settled. The report must be newer than every entry.
    pub(in crate::sources::gpu::track) fn sweep(&mut self, report: Option<&Report>, now: u64) {
        self.sweeps.count += 1;
        let sweep = self.sweeps.count;
        for allocation in report.iter().flat_map(|report| &report.allocations) {
            let id = label::split(&allocation.name).1;
            if let Some(entry) = id.and_then(|id| self.entries.get_mut(&id)) {
                entry.seen_in_sweep = sweep;
                entry.allocated_bytes = Some(allocation.bytes);
            }
        }

        let mut changes = Vec::new();
        for entry in self.entries.values_mut() {
            let listed = (entry.marked && report.is_some()).then_some(entry.seen_in_sweep == sweep);
            let dropped = entry.dropped_ns.is_some() || lost_its_handle(entry);
            let state = match (listed.or(entry.witnessed()), dropped) {
                (Some(false), _) => State::Released,
                (Some(true), true) => State::Retained,
                (None, true) => State::HandleDropped,
                (_, false) => State::Live,
            };
            match state {
                // A wrapper that is in the middle of its drop lands here too, with no lag to speak of.
                State::Released if entry.is_unsettled() => {
                    let lag = now.saturating_sub(entry.seen_ns);
                    self.sweeps.releases_found += 1;
                    self.sweeps.longest_lag_ns = self.sweeps.longest_lag_ns.max(lag);
                }
                State::Live | State::Retained => entry.seen_ns = now,
                _ => {}
            }
            if state != entry.state() {
                changes.push((entry.id, state));
            }
        }
        changes.sort_unstable();
        for (id, state) in changes {
            match state {
                State::Retained => self.retain(id, now),
                State::HandleDropped => self.end(id, state, Some(now), now),
                _ => self.end(id, state, None, now),
            }
        }
    }

    /// The owner of each allocation in a report that has just been swept with.
    pub(in crate::sources::gpu::track) fn claims(&self, report: &Report) -> Vec<Claim> {
        let mut claims = Vec::with_capacity(report.allocations.len());
        for allocation in &report.allocations {
            let entry = label::split(&allocation.name)
                .1
                .and_then(|id| self.entries.get(&id));
            claims.push(entry.map_or_else(|| allocation.unclaimed(), claim));
        }

        // A resource with no mark takes the smallest unclaimed allocation that it fits, so that
        // it is not counted a second time in a row of its own.
        let mut unmarked: Vec<_> = self
            .entries
            .values()
            .filter(|entry| !entry.marked)
            .collect();
        if unmarked.is_empty() {
            return claims;
        }
        unmarked.sort_unstable_by_key(|entry| (entry.spec.bytes, entry.id));
        let untracked = (0..claims.len()).filter(|&at| claims[at].owner == Owner::Untracked);
        let mut free: BTreeSet<_> = untracked
            .map(|at| (report.allocations[at].bytes, at))
            .collect();
        for entry in unmarked {
            let bytes = entry.spec.bytes;
            let padded = bytes.saturating_mul(2).saturating_add(64 << 10);
            let mut fits = free.range((bytes, 0)..=(padded, usize::MAX)).copied();
            let named = |&(_, at): &(u64, usize)| report.allocations[at].label() == entry.label;
            if let Some(fit) = fits.clone().take(64).find(named).or_else(|| fits.next()) {
                free.remove(&fit);
                claims[fit.1] = claim(entry);
            }
        }
        claims
    }
}

fn lost_its_handle(entry: &Entry) -> bool {
    let is_dead = matches!(&entry.witness, Witness::Handle(handle) if handle.strong_count() == 0);
    entry.custody == Custody::Bare && is_dead
}

fn claim(entry: &Entry) -> Claim {
    Claim {
        owner: entry.dropped_ns.map_or(Owner::Live, |_| Owner::Retained),
        site: Some(entry.site),
    }
}
