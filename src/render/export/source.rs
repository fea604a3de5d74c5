//! What pprof and DHAT files are made from: one domain of a selection, and its notes.

use memprof_runtime::raw::DomainId;

use crate::profile::calls::CallId;
use crate::profile::names::SymbolId;
use crate::profile::{Error, Profile};
use crate::query::figures::Metric;
use crate::query::selection::Selection;
use crate::query::view::{View, unavailable};
use crate::render::words::caption;

pub(super) struct Source<'a> {
    pub selection: Selection<'a>,
    pub domain: DomainId,
    /// Whether there are allocations and their bytes.
    pub has_made: bool,
    /// Whether there are live and peak figures.
    pub has_held: bool,
    /// What qualifies the figures.
    pub notes: Vec<String>,
    view: &'a View,
}

impl<'a> Source<'a> {
    /// Fails if the profile lacks the view's metric, or has no figure at all for its frames.
    pub(super) fn new(profile: &'a Profile, view: &'a View) -> Result<Self, Error> {
        let recording = &profile.recording;
        let domain = view.domains(recording)?[0];
        let selection = Selection::new(profile, view);
        let [made, held] = [Metric::Allocated, Metric::Live].map(|it| selection.basis(domain, it));
        let absence = match view.metric {
            Some(metric) => selection.basis(domain, metric).absence(),
            None => made.clone().absence().and(held.clone().absence()),
        };
        if let Some(why) = absence {
            return Err(unavailable(why));
        }
        let unbound = View {
            metric: None,
            ..view.clone()
        };
        let mut notes = caption::notes(recording, &unbound, [&held]);
        notes.extend([&made, &held].iter().filter_map(|&it| it.clone().absence()));
        Ok(Self {
            selection,
            domain,
            has_made: made.is_present(),
            has_held: held.is_present(),
            notes,
            view,
        })
    }

    /// Innermost first, or in an inverted view outermost first.
    pub(super) fn frames(&self, node: CallId) -> Vec<SymbolId> {
        let mut frames: Vec<_> = self.selection.frames(node).collect();
        if self.view.inverted {
            frames.reverse();
        }
        frames
    }
}
