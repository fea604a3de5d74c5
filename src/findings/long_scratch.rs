//! `long-scratch`: memory that is tagged as scratch lives long.

use memprof_runtime::raw::{DomainId, SiteId};

use super::{Finding, Search, Stake};
use crate::base::units;
use crate::query::buckets::{counted, merged, scaled};
use crate::query::figures::{Basis, Metric, total};
use crate::query::managed::purposes::Purposes;

pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let Some(purposes) = Purposes::of(search.profile) else {
        return Vec::new();
    };
    let sites = (0..).map(SiteId).zip(&search.profile.recording.sites);
    let scratch = sites.filter(|(_, site)| purposes.get(site) == Some("scratch"));
    let lines = search.by_line(scratch.map(|it| it.0), |&id| id);
    let found = lines.filter_map(|(domain, ids)| judge(search, domain, &ids));
    found.collect()
}

fn judge(search: &Search<'_>, domain: DomainId, ids: &[SiteId]) -> Option<Finding> {
    let (profile, limits) = (search.profile, search.limits);
    let (recording, long_ns) = (&profile.recording, limits.long_scratch_time_ns);
    Basis::of(recording, domain, Metric::Live)
        .is_present()
        .then_some(())?;
    let sites = || ids.iter().map(|id| &recording.sites[id.index()]);
    // A bucket holds the times from half of its bound up.
    let is_long = |bound_ns: u64| bound_ns / 2 >= long_ns;

    let live = total(sites().map(|site| counted(&site.live_ages, is_long)));
    let lifetimes = merged(sites().map(|site| &site.lifetimes));
    let (long, all) = (counted(&lifetimes, is_long), counted(&lifetimes, |_| true));
    let freed = scaled(total(sites().map(|site| site.bytes_at_peak)), long, all);
    let listed = recording.blocks.iter().filter(|block| {
        let lived_ns = block
            .freed_ns
            .unwrap_or(recording.taken_ns)
            .saturating_sub(block.made_ns);
        lived_ns >= long_ns && ids.binary_search(&block.site).is_ok()
    });
    let bytes = listed
        .map(|block| block.bytes)
        .fold(live.max(freed), u64::max);
    (bytes >= limits.long_scratch_bytes.max(1)).then_some(())?;

    let marks = search.marks(domain);
    let evidence = format!(
        "{} that is tagged as scratch lived for {} or more",
        marks.bytes(bytes),
        units::duration(long_ns)
    );
    let advice = "free it, or give it back to its pool, when its step ends; if it is meant to stay, tag it as a cache";
    let finding = search.finding(domain, Stake::Bytes(bytes));
    Some(
        finding
            .at(profile, ids.iter().copied())
            .with_error(marks.error(bytes, bytes))
            .saying(evidence, advice)
            .with_figure("long_lived_bytes", bytes),
    )
}
