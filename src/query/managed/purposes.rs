//! Each domain's peak, split by purpose.

use std::cmp::Reverse;

use memprof_runtime::raw::{Domain, DomainId, Interposed, Site};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::order::{Order, distinct};
use crate::profile::Profile;
use crate::profile::managed::Backing;
use crate::query::buckets::merged;
use crate::query::domains;
use crate::query::figures::{Basis, Metric, total};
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
            groups.order_by_key(|it| (it.key.is_none(), Reverse(it.sums.bytes_at_peak), it.key));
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

/// The purposes of several domains side by side, each domain at its own peak.
#[derive(Debug, Serialize)]
pub(crate) struct AcrossDomains<'a> {
    pub domains: Vec<&'a str>,
    /// The largest first, and last what has no purpose.
    pub rows: Vec<AcrossRow<'a>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct AcrossRow<'a> {
    pub purpose: Option<&'a str>,
    /// For each of the domains.
    pub bytes_at_peak: Vec<u64>,
    pub total_bytes: u64,
    /// A bound on the standard error of the total, if a part of it comes from samples.
    pub standard_error: Option<u64>,
}

/// `None` unless `rows` has any, and several domains hold a hundredth of the memory each. Address
/// space, and a domain that is carved from the heap, would count the same bytes twice.
pub(crate) fn across_domains<'a>(
    profile: &'a Profile,
    rows: &[PurposeRow<'a>],
) -> Option<AcrossDomains<'a>> {
    let recording = &profile.recording;
    let is_carved = |id| {
        (profile.managed.domains.iter()).any(|it| it.domain == id && it.backing == Backing::Heap)
    };
    let counted = domains::all(recording).filter(|&(id, it)| {
        it.frees_unseen.is_none() && it.interposed != Some(Interposed::Mmap) && !is_carved(id)
    });
    let mut counted = Vec::from_iter(counted.map(|(_, domain)| domain));
    let all_bytes = total(counted.iter().map(|it| it.peak_bytes));
    let is_tagged = |name: &str| rows.iter().any(|row| row.domain == name);
    counted
        .retain(|it| is_tagged(&it.name) || it.peak_bytes > all_bytes / 100 || it.name == "host");
    (counted.len() > 1 && counted.iter().any(|it| is_tagged(&it.name))).then_some(())?;

    let purposes = rows.iter().map(|row| row.purpose).chain([None]);
    let across = distinct(purposes).into_iter().map(|purpose| {
        let find = |it: &Domain| {
            rows.iter()
                .find(|row| row.domain == it.name && row.purpose == purpose)
        };
        let share = |it: &&Domain| match find(it) {
            Some(row) => row.bytes_at_peak,
            None if purpose.is_none() && !is_tagged(&it.name) => it.peak_bytes,
            None => 0,
        };
        let bytes_at_peak = Vec::from_iter(counted.iter().map(share));
        let errors = counted
            .iter()
            .filter_map(|it| Some(find(it)?.standard_errors?[0]));
        AcrossRow {
            purpose,
            total_bytes: total(bytes_at_peak.iter().copied()),
            bytes_at_peak,
            standard_error: errors.reduce(u64::saturating_add),
        }
    });
    let mut across = Vec::from_iter(across.filter(|row| row.total_bytes > 0));
    across.order_by_key(|row| (row.purpose.is_none(), Reverse(row.total_bytes)));
    Some(AcrossDomains {
        domains: counted.iter().map(|it| it.name.as_str()).collect(),
        rows: across,
    })
}
