//! Sites, merged by what they are shown as.

use std::cmp::Reverse;
use std::fmt;

use memprof_runtime::raw::{DomainId, SiteId, Snapshot};
use serde::Serialize;

use super::figures::{Basis, Figures, METRICS, Metric};
use super::group::{self, Group, Share};
use super::grouping::By;
use super::selection::Selection;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol, SymbolId};
use crate::profile::types::BlockType;

/// What a site is shown as: its innermost own frame, or the nearest thing to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Location {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl From<&Symbol> for Location {
    fn from(symbol: &Symbol) -> Self {
        Self {
            function: symbol.function.clone(),
            file: symbol.file.clone(),
            line: symbol.line,
        }
    }
}

/// `app::load (src/main.rs:12)`.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, &self.file, self.line) {
            (function, Some(file), Some(line)) => write!(formatter, "{function} ({file}:{line})"),
            (function, Some(file), None) => write!(formatter, "{function} ({file})"),
            (function, None, _) => formatter.write_str(function),
        }
    }
}

/// An unknown site has the location `[no stack]`.
pub(crate) fn location(profile: &Profile, site: SiteId) -> Location {
    profile.location(site).into()
}

/// All the sites of one domain that are shown alike, from [`Profile::sites`].
#[derive(Debug, Serialize)]
pub struct SiteRow<'a> {
    pub(crate) domain: &'a str,
    #[serde(flatten)]
    pub(crate) location: Location,
    #[serde(flatten)]
    pub(crate) figures: Figures,
    /// That of the blocks that make up most of its bytes.
    #[serde(rename = "type")]
    pub(crate) block_type: Option<String>,
    pub(crate) live_blocks: Option<u64>,
    pub(crate) blocks_at_peak: Option<u64>,
    #[serde(skip)]
    pub(crate) group: Group<SymbolId>,
}

pub(crate) fn of_all_domains(profile: &Profile) -> Vec<SiteRow<'_>> {
    let domains = super::domains::all(&profile.recording);
    domains.flat_map(|(id, _)| table(profile, id)).collect()
}

/// A domain's rows that have any figure, by share of the peak and then by allocated bytes.
pub(crate) fn table(profile: &Profile, domain: DomainId) -> Vec<SiteRow<'_>> {
    let selection = Selection::all(profile, By::Stack);
    let figures = selection.figures(domain);
    let sees_frees = selection.basis(domain, Metric::Live).is_present();
    let rows = selection.rows(domain).into_iter().map(|group| SiteRow {
        domain: &profile.recording.domains[domain.index()].name,
        location: selection.symbol(group.key).into(),
        figures: figures(group.sums),
        block_type: [Metric::Peak, Metric::Live, Metric::Allocated]
            .into_iter()
            .find(|&metric| group.sums.get(metric) > 0)
            .and_then(|metric| Some(main_type(profile, &group, metric)?.0.to_string())),
        live_blocks: sees_frees.then_some(group.sums.live_blocks),
        blocks_at_peak: sees_frees.then_some(group.sums.blocks_at_peak),
        group,
    });
    let mut rows: Vec<_> = rows.collect();
    let size =
        |row: &SiteRow<'_>| Reverse((row.figures.bytes_at_peak, row.figures.allocated_bytes));
    rows.order_by(|a, b| (size(a), &a.location).cmp(&(size(b), &b.location)));
    rows
}

/// The type that has most of a row's figure, and how much. Absent if most has no type.
pub(crate) fn main_type<'a>(
    profile: &'a Profile,
    row: &Group<SymbolId>,
    metric: Metric,
) -> Option<(&'a BlockType, u64)> {
    let shares = row.ids.iter().map(|&id| Share::of(&profile.recording, id));
    let types = group::by(shares, |share| Some(profile.site_type(share.site?)));
    let main = types.iter().min_by_key(|it| Reverse(it.sums.get(metric)))?;
    Some((main.key?, main.sums.get(metric)))
}

/// The rows that have some of `metric`, largest first.
pub(crate) fn ranked<'r, 'a>(rows: &'r [SiteRow<'a>], metric: Metric) -> Vec<&'r SiteRow<'a>> {
    group::ranked(rows, |row| row.figures.get(metric))
}

/// Keeps the `count` largest rows by each metric and all that are in the history, in their order.
pub(crate) fn keep_largest(recording: &Snapshot, rows: &mut Vec<SiteRow<'_>>, count: usize) {
    if rows.len() <= count {
        return;
    }
    let mut in_history = vec![false; recording.sites.len()];
    for (site, _) in recording.history.iter().flat_map(|it| &it.live_bytes) {
        in_history[site.index()] = true;
    }
    let has_history = |row: &SiteRow<'_>| row.group.ids.iter().any(|id| in_history[id.index()]);
    let mut kept: Vec<_> = rows.iter().map(has_history).collect();
    let mut order: Vec<_> = (0..rows.len()).collect();
    for metric in METRICS {
        order.order_by_key(|&at| Reverse(rows[at].figures.get(metric)));
        for &at in &order[..count] {
            kept[at] |= rows[at].figures.get(metric) > Some(0);
        }
    }
    let mut kept = kept.into_iter();
    rows.retain(|_| kept.next() == Some(true));
}

/// A function of a dependency, and its part of a row's figure.
pub(crate) struct Maker<'a> {
    pub function: &'a str,
    pub value: u64,
    /// A bound on the standard error, if the value is an estimate.
    pub error: Option<u64>,
}

/// The functions of dependencies that made a row's allocations on its behalf, and how much of
/// `metric` each made, largest first.
pub(crate) fn made_by<'a>(
    profile: &'a Profile,
    row: &SiteRow<'_>,
    metric: Metric,
) -> Vec<Maker<'a>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let shares = row.group.ids.iter().map(|&id| Share::of(recording, id));
    let makers = group::by(shares.filter(|it| it.sums.get(metric) > 0), |share| {
        let inner = (calls.frames(share.place.stack)).take_while(|&id| id != row.group.key);
        let maker = (inner.map(|id| calls.symbol(id))).find(|it| it.origin == Origin::Dependency);
        Some((share.place.domain, maker?.function.as_str()))
    });
    let makers = makers.iter().map(|Group { key, sums, .. }| Maker {
        function: key.1,
        value: sums.get(metric),
        error: Basis::of(recording, key.0, metric).error_of(metric, sums.amount(metric)),
    });
    let mut makers: Vec<_> = makers.collect();
    makers.order_by_key(|maker| (Reverse(maker.value), maker.function));
    makers
}
