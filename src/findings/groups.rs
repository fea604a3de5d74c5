//! The one pass over all sites that every kind of finding shares.

use std::collections::BTreeMap;

use memprof_runtime::raw::{Domain, DomainId, Histogram, Site, SiteId};
use rustc_hash::FxHashMap;

use super::finding::{Finding, FindingKind, Severity, Stake};
use super::thresholds::Thresholds;
use crate::base::units;
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol, SymbolId};
use crate::query::figures::{Basis, Metric, total};

/// The user cannot edit a dependency, so one of its lines needs this many times the share.
const DEPENDENCY_FACTOR: f64 = 5.0;

/// The sites of one domain that are shown alike, and whose blocks one line outside std asked for.
pub(super) struct Group<'a> {
    profile: &'a Profile,
    pub domain: DomainId,
    /// The line that asked, if it is in a dependency.
    pub dependency: Option<&'a Symbol>,
    ids: Vec<SiteId>,
    /// The site with the most allocations, which stands for all.
    pub busiest: SiteId,
    pub allocations: u64,
    pub allocated_bytes: u64,
    pub live: Held,
    pub at_peak: Held,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub blocks: u64,
    pub bytes: u64,
}

impl Held {
    fn add(&mut self, blocks: u64, bytes: u64) {
        self.blocks = self.blocks.saturating_add(blocks);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// The groups of the domains whose frees are seen, in the order of their first sites.
pub(super) fn all(profile: &Profile) -> Vec<Group<'_>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let mut positions: FxHashMap<(DomainId, SymbolId, Option<SymbolId>), usize> =
        FxHashMap::default();
    let mut groups = Vec::new();
    for (id, site) in (0..).map(SiteId).zip(&recording.sites) {
        let (domain, stack) = (site.place.domain, site.place.stack);
        if recording.domains[domain.index()].frees_unseen.is_some() {
            continue;
        }
        let origin = |&symbol: &SymbolId| calls.symbol(symbol).origin;
        let asker = calls.frames(stack).find(|it| origin(it) != Origin::Std);
        let dependency = asker.filter(|it| origin(it) == Origin::Dependency);
        let key = (domain, calls.location(stack), dependency);
        let position = *positions.entry(key).or_insert_with(|| {
            groups.push(Group {
                profile,
                domain,
                dependency: dependency.map(|symbol| calls.symbol(symbol)),
                ids: Vec::new(),
                busiest: id,
                allocations: 0,
                allocated_bytes: 0,
                live: Held::default(),
                at_peak: Held::default(),
            });
            groups.len() - 1
        });
        groups[position].add(id, site);
    }
    groups
}

impl Group<'_> {
    fn add(&mut self, id: SiteId, site: &Site) {
        self.ids.push(id);
        if site.allocations > self.profile.recording.sites[self.busiest.index()].allocations {
            self.busiest = id;
        }
        self.allocations = self.allocations.saturating_add(site.allocations);
        self.allocated_bytes = self.allocated_bytes.saturating_add(site.allocated_bytes);
        self.live.add(site.live_blocks, site.live_bytes);
        self.at_peak.add(site.blocks_at_peak, site.bytes_at_peak);
    }

    pub(super) fn sites(&self) -> impl Iterator<Item = &Site> {
        let sites = &self.profile.recording.sites;
        self.ids.iter().map(|id| &sites[id.index()])
    }

    pub(super) fn sum(&self, figure: impl Fn(&Site) -> u64) -> u64 {
        total(self.sites().map(figure))
    }

    pub(super) fn totals(&self) -> &Domain {
        &self.profile.recording.domains[self.domain.index()]
    }

    /// What it held at the peak or holds now, whichever is more blocks, and words for when.
    pub(super) fn most_held(&self) -> (Held, &'static str) {
        if self.live.blocks > self.at_peak.blocks {
            (self.live, "are live")
        } else {
            (self.at_peak, "were live at the peak")
        }
    }

    /// Whether `part` is enough of the domain's `whole` to be worth a change.
    pub(super) fn matters(&self, part: u64, whole: u64, thresholds: &Thresholds) -> bool {
        let factor = self.dependency.map_or(1.0, |_| DEPENDENCY_FACTOR);
        part > 0 && part as f64 >= (thresholds.share * factor).min(1.0) * whole as f64
    }

    pub(super) fn marks(&self) -> Marks {
        Marks::of(self.profile, self.domain)
    }

    /// The function of a dependency that the user's line called, if a dependency asked.
    pub(super) fn callee(&self) -> Option<&str> {
        let calls = self.profile.calls();
        let stack = self.profile.recording.sites[self.busiest.index()]
            .place
            .stack;
        let symbols = calls.frames(stack).map(|id| calls.symbol(id));
        let inner = symbols.take_while(|symbol| symbol.origin != Origin::Own);
        let outermost = inner
            .filter(|symbol| symbol.origin == Origin::Dependency)
            .last();
        let has_own_line = self.profile.location(self.busiest).origin == Origin::Own;
        let callee = outermost.filter(|_| has_own_line).or(self.dependency)?;
        Some(&callee.function)
    }

    /// `, in serde_json::to_vec`, or nothing if the user's own line asked.
    pub(super) fn inside(&self) -> String {
        let location = self.profile.location(self.busiest);
        let dependency = self
            .dependency
            .filter(|it| it.function != location.function);
        dependency.map_or_else(String::new, |it| format!(", in {}", it.function))
    }

    /// The functions of std through which the busiest site allocates, outermost first.
    pub(super) fn std_calls(&self) -> Vec<&str> {
        let calls = self.profile.calls();
        let stack = self.profile.recording.sites[self.busiest.index()]
            .place
            .stack;
        let symbols = calls.frames(stack).map(|id| calls.symbol(id));
        let of_std = symbols.take_while(|symbol| symbol.origin == Origin::Std);
        let mut names: Vec<_> = of_std.map(|symbol| symbol.function.as_str()).collect();
        names.reverse();
        names
    }

    pub(super) fn finding(&self, kind: FindingKind, stake: Stake) -> Finding {
        let mut finding = Finding::new(self.profile, kind, self.domain, stake);
        if self.dependency.is_some() {
            finding.severity = finding.severity.min(Severity::Medium);
        }
        finding.at(self.profile, self.busiest)
    }

    /// The standard error of an estimate of this many of its blocks, as a share of it. A sample
    /// stands for more blocks the smaller it is, so the smallest sizes decide.
    pub(super) fn error_of_blocks(&self, blocks: u64) -> Option<f64> {
        let distance = self.marks().0? as f64;
        let sizes = merged(self.sites().map(|site| &site.sizes));
        let inverses = sizes.iter().map(|it| it.1 as f64 / it.0.max(1) as f64);
        let mean_inverse = match counted(&sizes, |_| true) {
            0 => self.allocations as f64 / self.allocated_bytes.max(1) as f64,
            all => inverses.sum::<f64>() / all as f64,
        };
        Some((distance * mean_inverse / blocks.max(1) as f64).sqrt())
    }
}

/// Writes figures from a domain's sites, with `~` where those are estimates. It then holds the
/// distance between samples.
#[derive(Clone, Copy)]
pub(super) struct Marks(Option<u64>);

impl Marks {
    pub(super) fn of(profile: &Profile, domain: DomainId) -> Self {
        match Basis::of(&profile.recording, domain, Metric::Live) {
            Basis::Sampled(distance) => Self(Some(distance)),
            _ => Self(None),
        }
    }

    pub(super) fn bytes(self, bytes: u64) -> String {
        format!("{}{}", self.sign(), units::bytes(bytes))
    }

    pub(super) fn count(self, count: u64) -> String {
        format!("{}{}", self.sign(), units::count(count))
    }

    fn sign(self) -> &'static str {
        self.0.map_or("", |_| "~")
    }

    /// A bound on the standard error of `stake`, as a share of it, where it is worked out from
    /// estimates of `bytes` in all.
    pub(super) fn error(self, stake: u64, bytes: u64) -> Option<f64> {
        Some((self.0? as f64 * bytes as f64).sqrt() / stake.max(1) as f64)
    }
}

/// The sum of histograms.
pub(crate) fn merged<'a>(histograms: impl Iterator<Item = &'a Histogram>) -> Histogram {
    let mut sums = BTreeMap::<u64, u64>::new();
    for &(bound, count) in histograms.flatten() {
        let sum = sums.entry(bound).or_default();
        *sum = sum.saturating_add(count);
    }
    sums.into_iter().collect()
}

/// The sum of the counts of the buckets whose bounds are `wanted`.
pub(super) fn counted(histogram: &Histogram, wanted: impl Fn(u64) -> bool) -> u64 {
    total(histogram.iter().filter(|it| wanted(it.0)).map(|it| it.1))
}

/// `value * part / whole`, which cannot overflow, and is zero as a share of nothing.
pub(super) fn scaled(value: u64, part: u64, whole: u64) -> u64 {
    let scaled = (u128::from(value) * u128::from(part)).checked_div(whole.into());
    scaled.unwrap_or(0).try_into().unwrap_or(u64::MAX)
}
