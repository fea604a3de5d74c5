//! The one way to sum a profile's figures by a key, and to rank the sums.

use std::cmp::Reverse;
use std::hash::Hash;

use memprof_runtime::raw::{DomainId, Place, Site, SiteId, Snapshot};
use rustc_hash::FxHashMap;

use super::figures::{Metric, Sums};
use crate::base::order::Order;

/// What one site or one tally adds to a domain's figures.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub place: Place,
    pub sums: Sums,
    /// Absent for a tally.
    pub site: Option<SiteId>,
}

impl Share {
    pub(crate) fn of(recording: &Snapshot, id: SiteId) -> Self {
        let site = &recording.sites[id.index()];
        Self {
            place: site.place,
            sums: Sums::of(recording, site),
            site: Some(id),
        }
    }
}

/// A share for each site of every domain.
pub(crate) fn all_sites(recording: &Snapshot) -> impl Iterator<Item = Share> {
    (0..recording.sites.len() as u32).map(|id| Share::of(recording, SiteId(id)))
}

pub(crate) fn sites(recording: &Snapshot, domain: DomainId) -> impl Iterator<Item = Share> {
    all_sites(recording).filter(move |share| share.place.domain == domain)
}

/// The shares that have one key.
#[derive(Debug)]
pub(crate) struct Group<K> {
    pub key: K,
    pub sums: Sums,
    pub ids: Vec<SiteId>,
}

/// The groups, in the order of their first shares. A share without a key is in none.
pub(crate) fn by<K: Copy + Eq + Hash>(
    shares: impl IntoIterator<Item = Share>,
    mut key: impl FnMut(&Share) -> Option<K>,
) -> Vec<Group<K>> {
    by_key(shares.into_iter().filter_map(|it| Some((key(&it)?, it))))
}

/// The same for shares that come with their keys.
pub(crate) fn by_key<K: Copy + Eq + Hash>(
    shares: impl Iterator<Item = (K, Share)>,
) -> Vec<Group<K>> {
    let (mut groups, mut positions) = (Vec::new(), FxHashMap::default());
    for (key, share) in shares {
        let at = *positions.entry(key).or_insert(groups.len());
        if at == groups.len() {
            let (sums, ids) = Default::default();
            groups.push(Group { key, sums, ids });
        }
        groups[at].sums += share.sums;
        groups[at].ids.extend(share.site);
    }
    groups
}

/// Rows that are not shares, such as blocks, by a key and in its order.
pub(crate) fn rows<R, K: Ord>(
    rows: impl IntoIterator<Item = R>,
    key: impl Fn(&R) -> K,
) -> Vec<(K, Vec<R>)> {
    let mut keyed = Vec::from_iter(rows.into_iter().map(|row| (key(&row), row)));
    keyed.order_by(|a, b| a.0.cmp(&b.0));
    let mut groups = Vec::<(K, Vec<R>)>::new();
    for (key, row) in keyed {
        match groups.last_mut() {
            Some((last, rows)) if *last == key => rows.push(row),
            _ => groups.push((key, vec![row])),
        }
    }
    groups
}

impl<K> Group<K> {
    pub(crate) fn sites<'a>(&self, recording: &'a Snapshot) -> impl Iterator<Item = &'a Site> {
        self.ids.iter().map(|id| &recording.sites[id.index()])
    }

    /// The first of its sites that has the most of `metric`.
    pub(crate) fn heaviest(&self, recording: &Snapshot, metric: Metric) -> Option<Share> {
        let shares = self.ids.iter().map(|&id| Share::of(recording, id));
        shares.min_by_key(|share| Reverse(share.sums.get(metric)))
    }
}

/// The rows that have some of a figure, largest first. Equal rows keep their order.
pub(crate) fn ranked<R>(
    rows: impl IntoIterator<Item = R>,
    figure: impl Fn(&R) -> Option<u64>,
) -> Vec<R> {
    let mut rows = Vec::from_iter(rows.into_iter().filter(|row| figure(row) > Some(0)));
    rows.order_by_key(|row| Reverse(figure(row)));
    rows
}
