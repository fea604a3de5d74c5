//! `long-scratch`: memory that is tagged as scratch lives long.

use std::collections::BTreeMap;

use memprof_runtime::raw::{DomainId, SiteId};

use super::finding::{Finding, FindingKind, Stake};
use super::groups::{Marks, counted, merged, scaled};
use super::thresholds::Thresholds;
use crate::base::units;
use crate::profile::Profile;
use crate::query::figures::{Basis, Metric, total};
use crate::query::managed::purposes::Purposes;

pub(super) fn find(profile: &Profile, limits: &Thresholds) -> Vec<Finding> {
    let Some(purposes) = Purposes::of(profile) else {
        return Vec::new();
    };
    let mut lines = BTreeMap::<_, Vec<SiteId>>::new();
    for (id, site) in (0..).map(SiteId).zip(&profile.recording.sites) {
        if purposes.get(site) == Some("scratch") {
            let line = profile.calls().location(site.place.stack);
            lines.entry((site.place.domain, line)).or_default().push(id);
        }
    }
    let judged = lines
        .iter()
        .map(|(&(domain, _), ids)| judge(profile, domain, ids, limits));
    judged.flatten().collect()
}

fn judge(
    profile: &Profile,
    domain: DomainId,
    ids: &[SiteId],
    limits: &Thresholds,
) -> Option<Finding> {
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

    let marks = Marks::of(profile, domain);
    let evidence = format!(
        "{} that is tagged as scratch lived for {} or more",
        marks.bytes(bytes),
        units::duration(long_ns)
    );
    let advice = "free it, or give it back to its pool, when its step ends; if it is meant to stay, tag it as a cache";
    let finding = Finding::new(
        profile,
        FindingKind::LongScratch,
        domain,
        Stake::Bytes(bytes),
    );
    Some(
        finding
            .at(profile, ids[0])
            .with_error(marks.error(bytes, bytes))
            .saying(evidence, advice)
            .with_figure("long_lived_bytes", bytes),
    )
}
