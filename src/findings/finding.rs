//! One thing worth changing: where, the evidence, and what to do.

use std::collections::BTreeMap;
use std::fmt;

use memprof_runtime::raw::{DomainId, SiteId};
use serde::Serialize;

use super::FindingKind;
use super::callers::Caller;
use super::growth::threads::is_of_threads;
use super::holders::Holder;
use crate::profile::{Profile, printable};
use crate::query::sites::{self, Location};

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Under 15% of its domain's peak or allocations is at stake.
    Low,
    /// From 15%.
    Medium,
    /// From 40%, or the program is on its way to running out of memory.
    High,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        })
    }
}

/// What a change could save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stake {
    /// Bytes held at one time.
    Bytes(u64),
    /// Bytes beside the program's data, or bytes that take no RAM. They rank lower.
    Overhead(u64),
    /// Bytes allocated over the whole run.
    Traffic(u64),
    Allocations(u64),
}

/// One thing worth changing, from [`Profile::findings`].
///
/// It is displayed as one line: kind, site and evidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub(crate) kind: FindingKind,
    pub(crate) severity: Severity,
    pub(crate) domain: String,
    /// Absent if it is about a whole domain.
    pub(crate) site: Option<Location>,
    /// The sites whose blocks it is about, in order. Empty if it is about a whole domain.
    #[serde(skip)]
    pub(crate) sites: Vec<SiteId>,
    /// Absent without a scan.
    pub(crate) holder: Option<Holder>,
    /// The lines that called that function, if several have a large part in it.
    pub(crate) callers: Vec<Caller>,
    pub(crate) evidence: String,
    pub(crate) advice: String,
    /// What the stake was when it was found. Its kind decides the rank.
    #[serde(skip)]
    pub(crate) first_stake: Stake,
    pub(crate) bytes_at_stake: Option<u64>,
    pub(crate) allocations_at_stake: Option<u64>,
    /// The stake over the domain's peak, allocated bytes or allocations, at most 1.
    pub(crate) share: f64,
    /// Whether the stake comes from the samples of mode `sampled`.
    pub(crate) estimated: bool,
    /// If it does, its standard error, in the same unit.
    pub(crate) standard_error: Option<u64>,
    /// The numbers in the evidence, for programs.
    pub(crate) figures: BTreeMap<&'static str, u64>,
}

impl Finding {
    /// A finding about a whole domain, whose severity follows from the share that is at stake.
    pub(crate) fn new(
        profile: &Profile,
        kind: FindingKind,
        domain: DomainId,
        stake: Stake,
    ) -> Self {
        let totals = profile.recording.domains.get(domain.index());
        let (bytes, allocations, whole) = match stake {
            Stake::Bytes(bytes) | Stake::Overhead(bytes) => {
                (Some(bytes), None, totals.map(|it| it.peak_bytes))
            }
            Stake::Traffic(bytes) => (Some(bytes), None, totals.map(|it| it.allocated_bytes)),
            Stake::Allocations(count) => (None, Some(count), totals.map(|it| it.allocations)),
        };
        let part = bytes.or(allocations).unwrap_or_default();
        let share = part as f64 / whole.unwrap_or_default().max(part).max(1) as f64;
        Self {
            kind,
            severity: match share {
                0.4.. => Severity::High,
                0.15.. => Severity::Medium,
                _ => Severity::Low,
            },
            domain: totals.map(|it| it.name.clone()).unwrap_or_default(),
            site: None,
            sites: Vec::new(),
            holder: None,
            callers: Vec::new(),
            first_stake: stake,
            evidence: String::new(),
            advice: String::new(),
            bytes_at_stake: bytes,
            allocations_at_stake: allocations,
            share,
            estimated: false,
            standard_error: None,
            figures: BTreeMap::new(),
        }
    }

    /// Makes it about `all` these sites, which are shown as the first. With none, it stays as it is.
    pub(crate) fn at(mut self, profile: &Profile, all: impl IntoIterator<Item = SiteId>) -> Self {
        self.sites = all.into_iter().collect();
        self.site = self.sites.first().map(|&it| sites::location(profile, it));
        self.sites.sort_unstable();
        self.sites.dedup();
        self
    }

    /// Both are clauses in lower case, with no full stop.
    pub(crate) fn saying(mut self, evidence: impl Into<String>, advice: impl Into<String>) -> Self {
        (self.evidence, self.advice) = (evidence.into(), advice.into());
        self
    }

    pub(crate) fn with_figure(mut self, name: &'static str, value: u64) -> Self {
        self.figures.insert(name, value);
        self
    }

    pub(crate) fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    /// Marks the stake as an estimate, if it has an error. That is given as a share of the stake.
    pub(super) fn with_error(mut self, share: Option<f64>) -> Self {
        self.standard_error = share.map(|share| (share * self.stake() as f64).ceil() as u64);
        self.estimated = share.is_some();
        self
    }

    /// Whether it concerns the period that is looked at. The cost of allocating does only if its
    /// sites allocated then.
    pub(super) fn is_in(&self, profile: &Profile) -> bool {
        let times = |id: &SiteId| profile.recording.sites.get(id.index())?.allocating_ns;
        let mut times = self.sites.iter().filter_map(times).peekable();
        matches!(self.first_stake, Stake::Bytes(_) | Stake::Overhead(_))
            || times.peek().is_none()
            || times.any(|it| profile.period.overlaps(it))
    }

    /// The time of the holder's scan, if that saw clearly less than is at stake.
    pub(crate) fn smaller_scan_ns(&self) -> Option<u64> {
        let (holder, stake) = (self.holder.as_ref()?, self.bytes_at_stake?);
        let seen = holder.path.first()?.retained_bytes;
        // What these two put at stake is not in blocks.
        let is_in_blocks = self.kind != FindingKind::Retention && !is_of_threads(self);
        (is_in_blocks && seen < stake - stake / 10).then_some(holder.scan_ns)
    }

    /// The bytes or the allocations at stake.
    pub(crate) fn stake(&self) -> u64 {
        let stake = self.bytes_at_stake.or(self.allocations_at_stake);
        stake.unwrap_or_default()
    }

    /// What it is about.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The kind of memory, such as `host` or `gpu:0`.
    pub fn domain(&self) -> &str {
        &self.domain
    }

    /// The function to change. Absent if the finding is about a whole domain.
    pub fn function(&self) -> Option<&str> {
        Some(&self.site.as_ref()?.function)
    }

    /// Its file, where the program has debug information.
    pub fn file(&self) -> Option<&str> {
        self.site.as_ref()?.file.as_deref()
    }

    /// The line in that file.
    pub fn line(&self) -> Option<u32> {
        self.site.as_ref()?.line
    }

    /// What was measured, in words. The wording may change.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// What to do, in words. The wording may change.
    pub fn advice(&self) -> &str {
        &self.advice
    }

    /// The bytes at stake. A finding has either this or [`allocations`](Self::allocations).
    pub fn bytes(&self) -> Option<u64> {
        self.bytes_at_stake
    }

    /// The allocations at stake.
    pub fn allocations(&self) -> Option<u64> {
        self.allocations_at_stake
    }

    /// The standard error of the bytes or allocations at stake, if they are estimated from the
    /// samples of mode `sampled`.
    pub fn standard_error(&self) -> Option<u64> {
        self.standard_error
    }

    /// `growth at app::remember (src/main.rs:12)`, with the domain unless it is the host.
    pub(crate) fn title(&self) -> String {
        let domain = (self.domain != "host").then(|| format!(" on {}", self.domain));
        let site = self.site.as_ref().map(|site| format!(" at {site}"));
        let [domain, site] = [domain, site].map(Option::unwrap_or_default);
        format!("{}{domain}{site}", self.kind)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&printable(&format!("{}: {}", self.title(), self.evidence)))
    }
}
