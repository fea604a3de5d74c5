//! Compares two profiles. Everything is matched by name, never by address or id.

pub(crate) mod change;
pub(crate) mod rows;
pub(crate) mod tree;

use memprof_runtime::raw::{Domain, DomainId, Snapshot};

use super::figures::{Basis, Metric};
use super::selection::Selection;
use super::shares;
use super::view::{View, is_empty};
use crate::profile::calls::CallId;
use crate::profile::{Error, Profile};
use change::{Amounts, METRICS};

/// The old profile and the new one, seen through one view.
pub(crate) struct Pair<'a> {
    pub sides: [Side<'a>; 2],
    pub view: View,
    /// The domains of either profile that the view asks for.
    pub domains: Vec<&'a str>,
}

pub(crate) struct Side<'a> {
    pub profile: &'a Profile,
    selection: Selection<'a>,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(old: &'a Profile, new: &'a Profile, view: &View) -> Result<Self, Error> {
        let mut domains = Vec::new();
        let mut missing = None;
        for profile in [old, new] {
            let recording = &profile.recording;
            match view.domains(recording) {
                Ok(ids) => {
                    domains.extend(ids.iter().map(|id| &*recording.domains[id.index()].name))
                }
                // A domain that only one run declared is a change. A run that recorded nothing is not.
                Err(error) if is_empty(recording) => return Err(error),
                Err(error) => missing = Some(error),
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        domains.retain(|&name| seen.insert(name));
        if let Some(error) = missing.filter(|_| domains.is_empty()) {
            return Err(error);
        }
        let side = |profile| Side {
            profile,
            selection: Selection::new(profile, view),
        };
        Ok(Self {
            sides: [side(old), side(new)],
            view: view.clone(),
            domains,
        })
    }

    /// What each side's rows and frames rest on.
    pub(crate) fn bases(&self, domain: &str, metric: Metric) -> [Basis; 2] {
        self.sides.each_ref().map(|side| match side.domain(domain) {
            Some((id, _)) => shares::basis(side.recording(), self.view.by, id, metric),
            None => Basis::Exact,
        })
    }

    /// Why rows and frames of this figure cannot be compared, if so.
    pub(crate) fn absent(&self, domain: &str, metric: Metric) -> Option<String> {
        match self.bases(domain, metric) {
            [Basis::Absent(old), Basis::Absent(new)] if old == new => Some(old),
            [Basis::Absent(why), _] => Some(format!("in the old profile, {why}")),
            [_, Basis::Absent(why)] => Some(format!("in the new profile, {why}")),
            _ => None,
        }
    }

    /// Whether both come from one build of one program, so that lines have not moved.
    pub(crate) fn is_same_build(&self) -> bool {
        let [old, new] = self.sides.each_ref().map(|side| {
            let program = side.recording().modules.first();
            program.map(|it| &it.build_id).filter(|id| !id.is_empty())
        });
        old.is_some() && old == new
    }

    /// Calls `add` with the side, the node and the figures of each share of a domain.
    fn for_each(&self, domain: &str, mut add: impl FnMut(usize, CallId, Amounts)) {
        let bases = METRICS.map(|metric| self.bases(domain, metric));
        for (at, side) in self.sides.iter().enumerate() {
            let Some((id, _)) = side.domain(domain) else {
                continue;
            };
            let bases = bases.each_ref().map(|both| &both[at]);
            for share in shares::of(side.recording(), &side.selection, self.view.by, id) {
                add(at, share.node, Amounts::of(&share, bases));
            }
        }
    }
}

impl<'a> Side<'a> {
    pub(crate) fn recording(&self) -> &'a Snapshot {
        &self.profile.recording
    }

    fn domain(&self, name: &str) -> Option<(DomainId, &'a Domain)> {
        super::domains::all(self.recording()).find(|(_, domain)| domain.name == name)
    }
}
