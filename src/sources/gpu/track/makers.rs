//! Follows resources from state to state, for each site and for the whole device.

use memprof_runtime::raw::SiteId;
use rustc_hash::FxHashMap;

use super::resource::Entry;
use crate::profile::gpu::{Maker, State, States, add_duration};

#[derive(Default)]
pub(super) struct Makers {
    pub(super) states: States,
    sites: FxHashMap<SiteId, Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    maker: Maker,
    last_round: Option<u64>,
    longest_retained_ns: u64,
}

impl Makers {
    /// Counts a new resource, made after `submissions` submissions.
    pub(super) fn made(&mut self, entry: &Entry, state: State, submissions: u64) {
        let bytes = entry.spec.bytes;
        self.states.of_mut(state).add(bytes);
        let tally = self.sites.entry(entry.site).or_default();
        let maker = &mut tally.maker;
        if tally.last_round.is_none() {
            maker.site = entry.site;
            maker.label.clone_from(&entry.label);
        }
        if tally.last_round.replace(submissions) != Some(submissions) {
            maker.rounds += 1;
        }
        maker.states.of_mut(state).add(bytes);
        let mut held = maker.states.live;
        held.merge(maker.states.retained);
        maker.most_held.count = maker.most_held.count.max(held.count);
        maker.most_held.bytes = maker.most_held.bytes.max(held.bytes);
        if entry.spec.mappable_working {
            maker.mappable_working.add(bytes);
        }
    }

    /// Moves a resource out of the state that it is in.
    pub(super) fn moved(&mut self, entry: &Entry, to: State, submissions: u64) {
        let tally = self.sites.entry(entry.site).or_default();
        for states in [&mut self.states, &mut tally.maker.states] {
            let from = states.of_mut(entry.state());
            from.count -= 1;
            from.bytes = from.bytes.saturating_sub(entry.spec.bytes);
            states.of_mut(to).add(entry.spec.bytes);
        }
        let maker = &mut tally.maker;
        maker.most_retained_bytes = maker.most_retained_bytes.max(maker.states.retained.bytes);
        tally.note_retention(entry, submissions);
    }

    /// The sites, counting the retention of the resources that have not ended up to now.
    pub(super) fn describe<'a>(
        &self,
        entries: impl Iterator<Item = &'a Entry>,
        submissions: u64,
    ) -> Vec<Maker> {
        let mut sites = self.sites.clone();
        for entry in entries {
            let tally = sites.entry(entry.site).or_default();
            tally.note_retention(entry, submissions);
        }
        let mut makers: Vec<_> = sites.into_values().map(|tally| tally.maker).collect();
        makers.sort_by_key(|maker| maker.site);
        makers
    }
}

impl Tally {
    fn note_retention(&mut self, entry: &Entry, submissions: u64) {
        let Some(dropped_ns) = entry.dropped_ns.filter(|&time| entry.seen_ns > time) else {
            return;
        };
        let retained_ns = entry.seen_ns - dropped_ns;
        if retained_ns > self.longest_retained_ns {
            self.longest_retained_ns = retained_ns;
            self.maker.holders = entry.holders(submissions);
        }
        add_duration(&mut self.maker.retained_for, retained_ns, entry.spec.bytes);
    }
}
