//! The resources of one device, and the rules by which they change state.
//!
//! ```text
//!          drop or destroy                      a sweep
//!   live ──────┬─ still held ──────► retained ──────────► released
//!              ├─ seen to be freed ─────────────────────► released
//!              └─ no way to tell ───────────────────────► handle dropped
//! ```

mod peak;
mod sweep;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use memprof_runtime::domain::{self, Held};
use memprof_runtime::raw::{MarkId, SiteId};
use rustc_hash::FxHashMap;

use super::label::Label;
use super::limits::{LISTED_ENDED, LISTED_HELD};
use super::makers::Makers;
use super::resource::{Custody, Entry, Identity, NameUsage, ResourceId, Spec, Witness};
use super::traffic::{Access, Direction, End, Movers, Sequel, Transfer};
use crate::profile::gpu::{Device, Holders, Kind, LabelId, Resource, State, States, Sweeps};

/// A resource that wgpu has just made, or that is being adopted.
pub(crate) struct Arrival {
    pub(crate) id: ResourceId,
    pub(crate) identity: Identity,
    pub(crate) label: Label,
    pub(crate) spec: Spec,
    pub(crate) witness: Witness,
    pub(crate) custody: Custody,
    /// Whether it was made elsewhere, and so may be known already.
    pub(crate) adopted: bool,
}

/// How the program let go of a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Parting {
    Drop,
    Destroy,
}

pub(super) struct Registry {
    entries: FxHashMap<ResourceId, Entry>,
    by_identity: FxHashMap<Identity, ResourceId>,
    /// The largest of the resources that ended; of equals, the earliest.
    ended: BTreeMap<(u64, Reverse<ResourceId>), Resource>,
    peak: peak::AtPeak,
    makers: Makers,
    movers: Movers,
    name_usage: NameUsage,
    /// How many entries can end with no word from a wrapper.
    unsettled: usize,
    pub(super) submissions: u64,
    pub(super) sweeps: Sweeps,
}

impl Registry {
    pub(super) fn new(name_usage: NameUsage) -> Self {
        Self {
            entries: FxHashMap::default(),
            by_identity: FxHashMap::default(),
            ended: BTreeMap::new(),
            peak: peak::AtPeak::default(),
            makers: Makers::default(),
            movers: Movers::default(),
            name_usage,
            unsettled: 0,
            submissions: 0,
            sweeps: Sweeps::default(),
        }
    }

    pub(super) fn states(&self) -> &States {
        &self.makers.states
    }

    /// The bytes of the resources that are live or retained.
    pub(super) fn requested_bytes(&self) -> u64 {
        self.states().live.bytes + self.states().retained.bytes
    }

    /// The most that they have been.
    pub(super) fn peak_bytes(&self) -> u64 {
        self.peak.bytes()
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn has_unsettled(&self) -> bool {
        self.unsettled > 0
    }

    /// Enters a resource. Returns whether its end can be observed at all.
    pub(super) fn insert(
        &mut self,
        new: Arrival,
        site: SiteId,
        held: Option<Held>,
        now: u64,
    ) -> bool {
        let entry = Entry {
            id: new.id,
            identity: new.identity,
            site,
            held,
            marked: new.label.marked().is_some(),
            label: new.label.into_text(),
            spec: new.spec,
            witness: new.witness,
            custody: new.custody,
            wrappers: u32::from(new.custody == Custody::Wrapped),
            made_ns: now,
            dropped_ns: None,
            seen_ns: now,
            seen_in_sweep: 0,
            allocated_bytes: None,
            destroyed: false,
            holders: Holders::default(),
            traffic: None,
        };
        if entry.custody == Custody::Bare && matches!(entry.witness, Witness::None) {
            self.makers
                .made(&entry, State::Unobserved, self.submissions);
            self.list_ended(&entry, State::Unobserved, now);
            return false;
        }
        self.makers.made(&entry, State::Live, self.submissions);
        self.unsettled += usize::from(entry.is_unsettled());
        self.by_identity.insert(entry.identity, entry.id);
        self.entries.insert(entry.id, entry);
        self.peak.offer(&self.makers.states, now);
        true
    }

    /// Gives a known resource one more wrapper. If it was retained, it is live again.
    pub(super) fn adopt(&mut self, identity: Identity) -> Option<ResourceId> {
        let entry = self.entries.get_mut(self.by_identity.get(&identity)?)?;
        entry.wrappers += 1;
        if entry.dropped_ns.is_some() && !entry.destroyed {
            self.makers.moved(entry, State::Live, self.submissions);
            entry.dropped_ns = None;
            self.unsettled -= usize::from(!entry.is_unsettled());
        }
        Some(entry.id)
    }

    /// Takes a wrapper's word that it let go. `freed` is whether wgpu was seen to free the memory.
    pub(super) fn part(&mut self, id: ResourceId, parting: Parting, freed: bool, now: u64) {
        let Some(entry) = self.entries.get_mut(&id) else {
            return;
        };
        match parting {
            Parting::Destroy => entry.destroyed = true,
            Parting::Drop => entry.wrappers -= 1,
        }
        if parting == Parting::Drop && entry.wrappers > 0 {
            return;
        }
        let held = entry.witnessed().or(freed.then_some(false));
        if held == Some(false) {
            self.end(id, State::Released, Some(now), now);
        } else if parting == Parting::Drop && entry.custody == Custody::Bare {
            // Whoever made it may still have it. A sweep will see.
        } else if held.is_some() || entry.marked {
            self.retain(id, now);
        } else {
            self.end(id, State::HandleDropped, Some(now), now);
        }
    }

    fn retain(&mut self, id: ResourceId, now: u64) {
        let entry = self.entries.get_mut(&id);
        if let Some(entry) = entry.filter(|entry| entry.dropped_ns.is_none()) {
            self.makers.moved(entry, State::Retained, self.submissions);
            self.unsettled += usize::from(!entry.is_unsettled());
            (entry.dropped_ns, entry.seen_ns) = (Some(now), now);
        }
    }

    fn end(&mut self, id: ResourceId, state: State, dropped_ns: Option<u64>, now: u64) {
        let Some(mut entry) = self.entries.remove(&id) else {
            return;
        };
        // Between a drop and this call, another thread's new resource can take over the identity.
        if self.by_identity.get(&entry.identity) == Some(&id) {
            self.by_identity.remove(&entry.identity);
        }
        self.unsettled -= usize::from(entry.is_unsettled());
        self.makers.moved(&entry, state, self.submissions);
        self.peak
            .count(&entry, |it| it.describe(self.name_usage, self.submissions));
        entry.dropped_ns = entry.dropped_ns.or(dropped_ns);
        self.list_ended(&entry, state, now);
    }

    fn list_ended(&mut self, entry: &Entry, state: State, now: u64) {
        let key = (entry.spec.bytes, Reverse(entry.id));
        if self.ended.len() >= LISTED_ENDED {
            match self.ended.first_entry() {
                Some(least) if *least.key() < key => drop(least.remove()),
                _ => return,
            }
        }
        let resource = Resource {
            state,
            released_ns: (state == State::Released).then_some(now),
            ..entry.describe(self.name_usage, self.submissions)
        };
        self.ended.insert(key, resource);
    }

    pub(super) fn mark(&mut self, id: ResourceId, mark: MarkId, shape: Option<String>) {
        if let Some(entry) = self.entries.get_mut(&id) {
            let mark = entry.family().with(mark);
            entry.held.iter_mut().for_each(|held| held.mark(mark));
            if entry.spec.kind != Kind::Texture {
                entry.spec.shape = shape;
            }
        }
    }

    pub(super) fn hand_over(&mut self, id: ResourceId, site: SiteId) {
        if let Some(entry) = self.entries.get_mut(&id) {
            let label = entry.family();
            let twin = || domain::marked(site, label.with(domain::mark_of(site)));
            let site = (label != LabelId::NONE)
                .then(twin)
                .flatten()
                .unwrap_or(site);
            entry.held.iter_mut().for_each(|held| held.move_to(site));
            entry.spec.shape = None;
        }
    }

    fn find(&mut self, identity: Identity) -> Option<&mut Entry> {
        self.entries.get_mut(self.by_identity.get(&identity)?)
    }

    pub(super) fn holders(&mut self, identity: Identity) -> Option<&mut Holders> {
        Some(&mut self.find(identity)?.holders)
    }

    /// Counts a transfer for its site, and for those of its ends that are tracked.
    pub(super) fn transfer(&mut self, site: SiteId, transfer: Transfer, now: u64) {
        let round = self.submissions;
        let mut note = |(end, direction): (End, Direction)| {
            let access = Access {
                direction,
                offset: end.offset,
                bytes: transfer.bytes,
                time_ns: now,
                round,
            };
            let traffic = self
                .find(end.resource)
                .map(|entry| entry.traffic.get_or_insert_default());
            (
                access,
                traffic.map_or_else(Sequel::default, |traffic| traffic.note(access)),
            )
        };
        let (main, other) = transfer.route.ends();
        let (access, sequel) = note(main);
        other.map(note);
        self.movers.note(site, access, sequel);
    }

    pub(super) fn describe(&self) -> Device {
        let mut held: Vec<_> = self.entries.values().collect();
        held.sort_unstable_by_key(|entry| (Reverse(entry.spec.bytes), entry.id));
        let held = held.into_iter().take(LISTED_HELD);
        let describe = |entry: &Entry| entry.describe(self.name_usage, self.submissions);
        let held = held.map(describe);
        let mut resources: Vec<_> = held.chain(self.ended.values().cloned()).collect();
        resources.sort_unstable_by_key(|resource| resource.id);
        Device {
            resources,
            peak: self.peak.describe(&self.entries, describe),
            states: self.makers.states,
            makers: self
                .makers
                .describe(self.entries.values(), self.submissions),
            movers: self.movers.describe(),
            submissions: self.submissions,
            sweeps: self.sweeps,
            ..Device::default()
        }
    }
}
