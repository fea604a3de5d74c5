//! `unused`: blocks of a declared domain are held long after their last use.

use std::collections::BTreeMap;

use super::finding::{Finding, FindingKind, Stake};
use super::groups::counted;
use super::thresholds::Thresholds;
use crate::base::units;
use crate::profile::Profile;
use crate::profile::managed::{Declared, SiteUses, Uses};
use crate::query::figures::total;

/// A domain in which the program notes no use at all says nothing about its blocks.
pub(super) fn find(profile: &Profile, limits: &Thresholds) -> Vec<Finding> {
    let notes_uses = |it: &&Declared| it.sites.iter().any(|site| site.uses != Uses::default());
    let mut findings = Vec::new();
    for domain in profile.managed.domains.iter().filter(notes_uses) {
        let mut lines = BTreeMap::<_, Vec<&SiteUses>>::new();
        for site in &domain.sites {
            lines
                .entry(crate::query::sites::location(profile, site.site))
                .or_default()
                .push(site);
        }
        findings.extend(
            lines
                .values()
                .filter_map(|sites| judge(profile, domain, sites, limits)),
        );
    }
    findings
}

fn judge(
    profile: &Profile,
    domain: &Declared,
    sites: &[&SiteUses],
    limits: &Thresholds,
) -> Option<Finding> {
    let unused = |site: &&SiteUses| {
        counted(&site.unused_for, |ns| ns >= limits.unused_time_ns).min(site.most_bytes)
    };
    let bytes = total(sites.iter().map(unused));
    (bytes >= limits.unused_bytes.max(1)).then_some(())?;
    let longest_ns = sites
        .iter()
        .filter_map(|site| site.unused_for.last())
        .map(|it| it.0)
        .max()?;
    let never = sites.iter().all(|site| site.uses == Uses::default());
    let evidence = format!(
        "{} was held with no read or write noted{}, some for over {}",
        units::bytes(bytes),
        if never { " at all" } else { " any more" },
        units::duration(longest_ns),
    );
    let advice = "free these blocks after their last use, or make them when they are first needed";
    let finding = Finding::new(
        profile,
        FindingKind::Unused,
        domain.domain,
        Stake::Bytes(bytes),
    );
    Some(
        finding
            .at(profile, sites[0].site)
            .saying(evidence, advice)
            .with_figure("unused_bytes", bytes)
            .with_figure("longest_unused_ns", longest_ns),
    )
}
