//! Each domain's peak, split by purpose.

use std::cmp::Reverse;

use memprof_runtime::raw::{DomainId, Site};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::profile::Profile;
use crate::query::buckets::merged;
use crate::query::domains;
use crate::query::figures::{Basis, Metric};
use crate::query::group::{self, Group};
use crate::query::percentiles::Percentiles;

/// Finds the purpose of a site: that of its mark, or else of its innermost scope that has one.
pub(crate) struct Purposes<'a> {
    profile: &'a Profile,
    by_path: Vec<Option<&'a str>>,
}

impl<'a> Purposes<'a> {
    /// `None` if nothing has a purpose.
    pub(crate) fn of(profile: &'a Profile) -> Option<Self> {
        let (recording, managed) = (&profile.recording, &profile.managed);
        if managed.marks.is_empty() && managed.scopes.is_empty() {
            return None;
        }
        let by_name: FxHashMap<_, _> = managed
            .scopes
            .iter()
            .map(|(scope, it)| (scope, it.as_str()))
            .collect();
        let mut by_path = vec![None];
        for path in recording.scope_paths.iter().skip(1) {
            let own = by_name
                .get(&recording.scopes[path.scope.index()].name)
                .copied();
            by_path.push(own.or(by_path[path.parent.index()]));
        }
        Some(Self { profile, by_path })
    }

    pub(crate) fn get(&self, site: &Site) -> Option<&'a str> {
        let mark = self.profile.managed.mark(site.place.mark);
        mark.map(|mark| mark.purpose.as_str())
            .or(self.by_path[site.place.path.index()])
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct PurposeRow<'a> {
    pub domain: &'a str,
    /// Absent for what has none.
    pub purpose: Option<&'a str>,
    pub bytes_at_peak: u64,
    pub live_bytes: u64,
    /// Bounds on the standard errors of those two, if they come from samples.
    pub standard_errors: Option<[u64; 2]>,
    /// The peak of the domain.
    pub peak_bytes: u64,
    /// Of the blocks that were freed, or went back to a pool.
    pub lifetime_ns: Option<Percentiles>,
    /// The upper bound of the age of its oldest live block.
    pub oldest_live_ns: Option<u64>,
    /// What its floats would save at the peak with elements of two bytes, and of one. Absent if
    /// none of it is known to be floats.
    pub estimated_f16_saving_bytes: Option<u64>,
    pub estimated_int8_saving_bytes: Option<u64>,
}

/// The domains in which anything has a purpose, and in each the largest share first.
pub(crate) fn table(profile: &Profile) -> Vec<PurposeRow<'_>> {
    let Some(purposes) = Purposes::of(profile) else {
        return Vec::new();
    };
    let (recording, mut rows) = (&profile.recording, Vec::new());
    for (domain, _) in domains::all(recording) {
        let mut groups = group::by(group::sites(recording, domain), |share| {
            let site = &recording.sites[share.site?.index()];
            let was_held = site.bytes_at_peak > 0 || site.live_bytes > 0;
            (was_held || !site.lifetimes.is_empty()).then(|| purposes.get(site))
        });
        let basis = Basis::of(recording, domain, Metric::Live);
        if basis.is_present() && groups.iter().any(|it| it.key.is_some()) {
            groups.sort_by_key(|it| (it.key.is_none(), Reverse(it.sums.bytes_at_peak), it.key));
            rows.extend(groups.iter().map(|it| row(profile, domain, &basis, it)));
        }
    }
    rows
}

fn row<'a>(
    profile: &'a Profile,
    domain: DomainId,
    basis: &Basis,
    group: &Group<Option<&'a str>>,
) -> PurposeRow<'a> {
    let totals = &profile.recording.domains[domain.index()];
    let (bytes_at_peak, live_bytes) = (group.sums.bytes_at_peak, group.sums.live_bytes);
    let sites = || group.sites(&profile.recording);
    let saving = |narrow_bytes: u64| {
        let savings = sites().filter_map(|site| {
            let element = profile.managed.mark(site.place.mark)?.element;
            let wide_bytes = element.filter(|it| it.is_float())?.bytes();
            Some(site.bytes_at_peak / wide_bytes * wide_bytes.saturating_sub(narrow_bytes))
        });
        savings.reduce(u64::saturating_add)
    };
    let ages = sites().flat_map(|site| &site.live_ages);
    PurposeRow {
        domain: &totals.name,
        purpose: group.key,
        bytes_at_peak,
        live_bytes,
        standard_errors: basis
            .error(bytes_at_peak)
            .zip(basis.error(live_bytes))
            .map(Into::into),
        peak_bytes: totals.peak_bytes,
        lifetime_ns: Percentiles::of(&merged(sites().map(|site| &site.lifetimes))),
        oldest_live_ns: ages.map(|&(ns, _)| ns).max(),
        estimated_f16_saving_bytes: saving(2),
        estimated_int8_saving_bytes: saving(1),
    }
}
