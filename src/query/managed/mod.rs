//! The tables of what the program said of its memory: purposes, pools and declared domains.

pub(crate) mod purposes;

use std::collections::BTreeMap;

use serde::Serialize;

use super::sites::{self, Location};
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::managed::{Backing, Declared, PoolFigures, Uses};
use purposes::{AcrossDomains, PurposeRow};

#[derive(Serialize)]
pub(crate) struct Tables<'a> {
    pub purposes: Vec<PurposeRow<'a>>,
    pub purposes_across_domains: Option<AcrossDomains<'a>>,
    pub pools: Vec<PoolRow<'a>>,
    pub declared: Vec<DeclaredRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct PoolRow<'a> {
    pub name: &'a str,
    pub domain: &'a str,
    pub cap_bytes: u64,
    pub hits: u64,
    pub misses: u64,
    /// The hits over all requests. Absent if there were none.
    pub reuse_rate: Option<f64>,
    pub discarded: u64,
    pub idle_bytes: u64,
    pub most_idle_bytes: u64,
}

#[derive(Serialize)]
pub(crate) struct DeclaredRow<'a> {
    pub name: &'a str,
    pub backing: Backing,
    pub backing_words: &'static str,
    /// The lines whose blocks had a use noted.
    pub uses: Vec<UsesRow>,
    /// The largest of its live blocks.
    pub blocks: Vec<BlockRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct UsesRow {
    pub site: Location,
    #[serde(flatten)]
    pub uses: Uses,
}

#[derive(Serialize)]
pub(crate) struct BlockRow<'a> {
    pub site: Location,
    pub bytes: u64,
    pub purpose: Option<&'a str>,
    pub shape: Option<&'a str>,
    pub made_ns: u64,
    pub last_use_ns: Option<u64>,
    #[serde(flatten)]
    pub uses: Uses,
}

pub(crate) fn tables(profile: &Profile) -> Tables<'_> {
    let (managed, purposes) = (&profile.managed, purposes::table(profile));
    Tables {
        purposes_across_domains: purposes::across_domains(profile, &purposes),
        purposes,
        pools: managed
            .pools
            .iter()
            .filter_map(|it| pool(profile, it))
            .collect(),
        declared: managed
            .domains
            .iter()
            .filter_map(|it| declared(profile, it))
            .collect(),
    }
}

fn pool<'a>(profile: &'a Profile, pool: &'a PoolFigures) -> Option<PoolRow<'a>> {
    let requests = pool.hits as f64 + pool.misses as f64;
    Some(PoolRow {
        name: &pool.name,
        domain: &profile.recording.domains.get(pool.domain.index())?.name,
        cap_bytes: pool.cap_bytes,
        hits: pool.hits,
        misses: pool.misses,
        reuse_rate: (requests > 0.0).then(|| pool.hits as f64 / requests),
        discarded: pool.discarded,
        idle_bytes: pool.idle_bytes,
        most_idle_bytes: pool.most_idle_bytes,
    })
}

fn declared<'a>(profile: &'a Profile, declared: &'a Declared) -> Option<DeclaredRow<'a>> {
    let mut lines = BTreeMap::<_, Uses>::new();
    for site in declared
        .sites
        .iter()
        .filter(|it| it.uses != Uses::default())
    {
        lines
            .entry(sites::location(profile, site.site))
            .or_default()
            .merge(site.uses);
    }
    let mut uses: Vec<_> = lines
        .into_iter()
        .map(|(site, uses)| UsesRow { site, uses })
        .collect();
    uses.order_by_key(|UsesRow { uses, .. }| !uses.read.bytes.saturating_add(uses.written.bytes));
    let blocks = declared.blocks.iter().map(|block| BlockRow {
        site: sites::location(profile, block.site),
        bytes: block.bytes,
        purpose: profile
            .managed
            .mark(block.mark)
            .map(|it| it.purpose.as_str()),
        shape: block.shape.as_deref(),
        made_ns: block.made_ns,
        last_use_ns: block.last_use_ns,
        uses: block.uses,
    });
    Some(DeclaredRow {
        name: &profile.recording.domains.get(declared.domain.index())?.name,
        backing: declared.backing,
        backing_words: declared.backing.words(),
        uses,
        blocks: blocks.collect(),
    })
}
