//! Compares two profiles. Everything is matched by name, never by address or id.

pub(crate) mod change;
pub(crate) mod resident;
pub(crate) mod rows;
pub(crate) mod tree;

use memprof_runtime::raw::DomainId;

use super::domains;
use super::figures::{Basis, Metric};
use super::selection::Selection;
use super::view::{View, is_empty};
use crate::profile::{Error, Profile};

/// The old profile and the new one, seen through one view.
pub(crate) struct Pair<'a> {
    pub sides: [Selection<'a>; 2],
    pub view: View,
    /// The domains of either profile that the view asks for.
    pub domains: Vec<&'a str>,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(profiles: [&'a Profile; 2], view: &View, domains: Vec<&'a str>) -> Self {
        Self {
            sides: profiles.map(|profile| Selection::new(profile, view)),
            view: view.clone(),
            domains,
        }
    }

    pub(crate) fn domains(profiles: [&'a Profile; 2], view: &View) -> Result<Vec<&'a str>, Error> {
        let mut domains = Vec::new();
        let mut missing = None;
        for profile in profiles {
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
        Ok(domains)
    }

    /// What each side's rows and frames rest on.
    pub(crate) fn bases(&self, domain: &str, metric: Metric) -> [Basis; 2] {
        let mut bases = [Basis::Exact, Basis::Exact];
        for (at, side, id) in self.having(domain) {
            bases[at] = side.basis(id, metric);
        }
        bases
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

    /// The sides that have a domain: the position of each, the side, and its id for the domain.
    fn having(&self, domain: &str) -> impl Iterator<Item = (usize, &Selection<'a>, DomainId)> {
        self.sides.iter().enumerate().filter_map(move |(at, side)| {
            let (id, _) = domains::all(side.recording()).find(|it| it.1.name == domain)?;
            Some((at, side, id))
        })
    }
}
