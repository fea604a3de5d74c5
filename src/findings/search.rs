//! What every kind works with: the profile, the thresholds, and ways to begin a finding.

use memprof_runtime::raw::{DomainId, Site, SiteId};

use super::gpu::Gpu;
use super::kinds::Row;
use super::{Finding, Profile, Severity, Stake, Thresholds};
use crate::base::units;
use crate::profile::gpu::{Maker, Mover};
use crate::query::askers::Asker;
use crate::query::figures::{Basis, Metric};
use crate::query::group;
use crate::query::holders::Tree;

/// The user cannot edit a dependency, so one of its lines needs this many times the share.
const DEPENDENCY_FACTOR: f64 = 5.0;

/// What a kind looks at, one by one, and the function that judges each.
pub(super) enum Judge {
    All(fn(&Search<'_>) -> Vec<Finding>),
    Once(fn(&Search<'_>) -> Option<Finding>),
    Askers(fn(&Search<'_>, &Asker<'_>) -> Option<Finding>),
    Devices(fn(&Gpu<'_>) -> Option<Finding>),
    /// The lines that make a device's resources.
    Makers(fn(&Gpu<'_>, &[&Maker]) -> Option<Finding>),
    /// The lines that move data to or from a device.
    Movers(fn(&Gpu<'_>, &[&Mover]) -> Option<Finding>),
}

/// The search for one kind.
pub(super) struct Search<'a> {
    pub profile: &'a Profile,
    pub limits: &'a Thresholds,
    pub askers: &'a [Asker<'a>],
    /// Oldest first.
    pub scans: &'a [Tree<'a>],
    pub row: &'a Row,
}

impl Search<'_> {
    pub(super) fn run(&self) -> Vec<Finding> {
        let (search, askers) = (self, self.askers.iter());
        let devices = self.profile.gpu.devices.iter();
        let gpus = devices.map(|device| Gpu { search, device });
        let mut found = Vec::new();
        match self.row.judge {
            Judge::All(find) => return find(self),
            Judge::Once(judge) => found.extend(judge(self)),
            Judge::Askers(judge) => {
                found.extend(askers.filter_map(|it| Some(self.with_callers(judge(self, it)?))))
            }
            Judge::Devices(judge) => found.extend(gpus.filter_map(|it| judge(&it))),
            Judge::Makers(judge) => gpus.for_each(|gpu| {
                found.extend(gpu.makers().iter().filter_map(|it| judge(&gpu, it)));
            }),
            Judge::Movers(judge) => gpus.for_each(|gpu| {
                found.extend(gpu.movers().iter().filter_map(|it| judge(&gpu, it)));
            }),
        }
        found
    }

    pub(super) fn finding(&self, domain: DomainId, stake: Stake) -> Finding {
        Finding::new(self.profile, self.row.kind, domain, stake)
    }

    pub(super) fn about(&self, asker: &Asker<'_>, stake: Stake) -> Finding {
        let mut finding = self.finding(asker.domain, stake);
        if asker.dependency.is_some() {
            finding.severity = finding.severity.min(Severity::Medium);
        }
        finding.at(self.profile, asker.ids.iter().copied())
    }

    /// Adds the callers of an asker's line, each with its part of the stake.
    fn with_callers(&self, mut finding: Finding) -> Finding {
        let figure: fn(&Site) -> u64 = match finding.first_stake {
            Stake::Allocations(_) => |it| it.allocations,
            Stake::Traffic(_) => |it| it.allocated_bytes,
            Stake::Bytes(_) | Stake::Overhead(_) => |it| it.bytes_at_peak.max(it.live_bytes),
        };
        let weight = |&id: &SiteId| (id, figure(&self.profile.recording.sites[id.index()]));
        let (weights, stake) = (
            Vec::from_iter(finding.sites.iter().map(weight)),
            finding.stake(),
        );
        let words = finding.split_by_caller(self.profile, &weights, stake, |it| {
            units::percent(it, stake)
        });
        finding.evidence += &words;
        finding
    }

    /// Whether `part` is enough of the domain's `whole` to be worth a change.
    pub(super) fn matters(&self, asker: &Asker<'_>, part: u64, whole: u64) -> bool {
        let factor = asker.dependency.map_or(1.0, |_| DEPENDENCY_FACTOR);
        part > 0 && part as f64 >= (self.limits.share * factor).min(1.0) * whole as f64
    }

    pub(super) fn marks(&self, domain: DomainId) -> Marks {
        match Basis::of(&self.profile.recording, domain, Metric::Live) {
            Basis::Sampled(distance) => Marks(Some(distance)),
            _ => Marks(None),
        }
    }

    /// Groups rows by the domain of their sites and the line that those are shown as.
    pub(super) fn by_line<T>(
        &self,
        rows: impl IntoIterator<Item = T>,
        site: impl Fn(&T) -> SiteId,
    ) -> impl Iterator<Item = (DomainId, Vec<T>)> {
        let sites = &self.profile.recording.sites;
        let domain = |id: SiteId| sites.get(id.index()).map(|it| it.place.domain);
        let line = |row: &T| (domain(site(row)), self.profile.location(site(row)));
        let lines = group::rows(rows, line).into_iter();
        lines.filter_map(|((domain, _), rows)| Some((domain?, rows)))
    }
}

/// Writes figures from a domain's sites, with `~` where those are estimates. It then holds the
/// distance between samples.
#[derive(Clone, Copy)]
pub(super) struct Marks(Option<u64>);

impl Marks {
    pub(super) fn distance(self) -> Option<u64> {
        self.0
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

    /// The same for an estimate of this many of an asker's blocks. A sample stands for more blocks
    /// the smaller it is, so the smallest sizes decide.
    pub(super) fn error_of_blocks(self, asker: &Asker<'_>, blocks: u64) -> Option<f64> {
        Some((self.0? as f64 * asker.mean_inverse_size() / blocks.max(1) as f64).sqrt())
    }
}
