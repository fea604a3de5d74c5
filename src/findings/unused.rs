//! `unused`: blocks of a declared domain are held long after their last use.

use memprof_runtime::raw::DomainId;

use super::{Finding, Search, Stake};
use crate::base::units;
use crate::profile::managed::{Declared, SiteUses, Uses};
use crate::query::buckets::counted;
use crate::query::figures::total;

/// A domain in which the program notes no use at all says nothing about its blocks.
pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let notes_uses = |it: &&Declared| it.sites.iter().any(|site| site.uses != Uses::default());
    let domains = search.profile.managed.domains.iter().filter(notes_uses);
    let lines = search.by_line(domains.flat_map(|it| &it.sites), |it| it.site);
    let found = lines.filter_map(|(domain, sites)| judge(search, domain, &sites));
    found.collect()
}

fn judge(search: &Search<'_>, domain: DomainId, sites: &[&SiteUses]) -> Option<Finding> {
    let limits = search.limits;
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
    let finding = search.finding(domain, Stake::Bytes(bytes));
    Some(
        finding
            .at(search.profile, sites.iter().map(|it| it.site))
            .saying(evidence, advice)
            .with_figure("unused_bytes", bytes)
            .with_figure("longest_unused_ns", longest_ns),
    )
}
