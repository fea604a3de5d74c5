//! Sites, merged by what they are shown as.

use std::cmp::Reverse;
use std::fmt;

use memprof_runtime::raw::{DomainId, Site, SiteId};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::figures::{Basis, Figures, Metric, Sums, total};
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol, SymbolId};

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

/// All the sites of one domain that are shown alike.
#[derive(Debug, Serialize)]
pub(crate) struct SiteRow<'a> {
    pub domain: &'a str,
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(skip)]
    pub sites: Vec<SiteId>,
}

/// A domain's rows that have any figure, by share of the peak and then by allocated bytes.
pub(crate) fn table(profile: &Profile, domain: DomainId) -> Vec<SiteRow<'_>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let Some(totals) = recording.domains.get(domain.index()) else {
        return Vec::new();
    };
    let mut merged: FxHashMap<SymbolId, (Sums, Vec<SiteId>)> = FxHashMap::default();
    for (id, site) in (0..).map(SiteId).zip(&recording.sites) {
        if site.place.domain == domain && Sums::from(site) != Sums::default() {
            let (sums, sites) = merged.entry(calls.location(site.place.stack)).or_default();
            *sums += site.into();
            sites.push(id);
        }
    }
    let held = Basis::of(recording, domain, Metric::Live);
    let rows = merged.into_iter().map(|(symbol, (sums, sites))| SiteRow {
        domain: &totals.name,
        location: calls.symbol(symbol).into(),
        figures: Figures::of_sites(sums, &held)
            .with_count_error(sites.iter().map(|id| &recording.sites[id.index()]), &held),
        sites,
    });
    let mut rows: Vec<_> = rows.collect();
    let size =
        |row: &SiteRow<'_>| Reverse((row.figures.bytes_at_peak, row.figures.allocated_bytes));
    rows.sort_by(|a, b| (size(a), &a.location).cmp(&(size(b), &b.location)));
    rows
}

/// The rows that have some of `metric`, largest first.
pub(crate) fn ranked<'r, 'a>(rows: &'r [SiteRow<'a>], metric: Metric) -> Vec<&'r SiteRow<'a>> {
    let mut ranked: Vec<_> = rows
        .iter()
        .filter(|row| row.figures.get(metric) > Some(0))
        .collect();
    ranked.sort_by_key(|row| Reverse(row.figures.get(metric)));
    ranked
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
    let calls = profile.calls();
    let mut sites: FxHashMap<&str, Vec<&Site>> = FxHashMap::default();
    for site in row
        .sites
        .iter()
        .map(|id| &profile.recording.sites[id.index()])
    {
        let (stack, location) = (site.place.stack, calls.location(site.place.stack));
        let inner = calls.frames(stack).take_while(|&id| id != location);
        if let Some(maker) = inner
            .map(|id| calls.symbol(id))
            .find(|it| it.origin == Origin::Dependency)
        {
            sites.entry(&maker.function).or_default().push(site);
        }
    }
    let makers = sites.into_iter().map(|(function, sites)| {
        let basis = Basis::of(&profile.recording, sites[0].place.domain, metric);
        let value = total(sites.iter().map(|&site| Sums::from(site).get(metric)));
        let error = match metric {
            Metric::Allocations => {
                basis.count_error(total(sites.iter().map(|site| basis.site_variance(site))))
            }
            _ => basis.error(value),
        };
        Maker {
            function,
            value,
            error,
        }
    });
    let mut makers: Vec<_> = makers.collect();
    makers.sort_by_key(|maker| (Reverse(maker.value), maker.function));
    makers
}
