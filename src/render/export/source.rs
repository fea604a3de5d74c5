//! What pprof and DHAT files are made from: one domain's figures, merged by their frames.

use std::collections::BTreeMap;

use memprof_runtime::raw::{DomainId, Histogram, Site};

use crate::profile::calls::CallId;
use crate::profile::names::SymbolId;
use crate::profile::{Error, Profile};
use crate::query::figures::{Basis, Metric, Sums};
use crate::query::selection::Selection;
use crate::query::shares::{self, Share};
use crate::query::view::{View, unavailable};
use crate::render::words::caption;

pub(super) struct Source<'a> {
    pub profile: &'a Profile,
    pub selection: Selection<'a>,
    pub domain: DomainId,
    /// Whether there are live and peak figures.
    pub has_held: bool,
    /// What qualifies the figures.
    pub notes: Vec<String>,
    view: &'a View,
}

/// The figures of all that has the same frames.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub sums: Sums,
    pub live_blocks: u64,
    pub blocks_at_peak: u64,
    /// An estimate of the blocks' lifetimes, added up. A live block counts with its age.
    pub lifetimes_ns: f64,
}

impl<'a> Source<'a> {
    /// Fails if the profile lacks the view's metric, or has no figure at all for its frames.
    pub(super) fn new(profile: &'a Profile, view: &'a View) -> Result<Self, Error> {
        let recording = &profile.recording;
        let domain = view.domains(recording)?[0];
        let basis = |metric| shares::basis(recording, view.by, domain, metric);
        if let Basis::Absent(why) = basis(view.metric.unwrap_or(Metric::Allocated)) {
            return Err(unavailable(why));
        }
        let held = basis(Metric::Live);
        let mut notes = caption::notes(recording, view, [&held]);
        if let Basis::Absent(why) = &held {
            notes.push(why.clone());
        }
        Ok(Self {
            profile,
            selection: Selection::new(profile, view),
            domain,
            has_held: held.is_present(),
            notes,
            view,
        })
    }

    /// The entries, kept apart by their frames and by what `label` says of a share.
    pub(super) fn entries<L: Ord>(
        &self,
        label: impl Fn(&Share<'_>) -> L,
    ) -> impl Iterator<Item = (CallId, L, Entry)> {
        let first = shares::first_alike(&self.selection);
        let mut entries: BTreeMap<_, Entry> = BTreeMap::new();
        let recording = &self.profile.recording;
        for share in shares::of(recording, &self.selection, self.view.by, self.domain) {
            let key = (first[share.node.index()].0, label(&share));
            entries.entry(key).or_default().add(&share);
        }
        entries
            .into_iter()
            .map(|((node, label), entry)| (CallId(node), label, entry))
    }

    /// Innermost first, or in an inverted view outermost first.
    pub(super) fn frames(&self, node: CallId) -> Vec<SymbolId> {
        let mut frames: Vec<_> = shares::frames(&self.selection, node).collect();
        if self.view.inverted {
            frames.reverse();
        }
        frames
    }
}

impl Entry {
    pub(super) fn add_site(&mut self, site: &Site) {
        self.live_blocks = self.live_blocks.saturating_add(site.live_blocks);
        self.blocks_at_peak = self.blocks_at_peak.saturating_add(site.blocks_at_peak);
        let (freed_ns, _) = weighted(&site.lifetimes);
        let (byte_ns, bytes) = weighted(&site.live_ages);
        self.lifetimes_ns += freed_ns + site.live_blocks as f64 * byte_ns / bytes.max(1.0);
    }

    fn add(&mut self, share: &Share<'_>) {
        self.sums += share.sums;
        if let Some(site) = share.site {
            self.add_site(site);
        }
    }
}

/// The sum of times that were rounded up to powers of two, each taken as the middle of its
/// bucket, and their number.
fn weighted(times: &Histogram) -> (f64, f64) {
    times.iter().fold((0.0, 0.0), |(sum, all), &(ns, count)| {
        (sum + 0.75 * ns as f64 * count as f64, all + count as f64)
    })
}
