//! Words for a failed assertion: its figures, and the call sites behind them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use memprof_runtime::raw::SiteId;

use crate::base::order::Order;
use crate::base::units;

/// A site, with its allocations and their bytes.
pub(super) type SiteFigures = (SiteId, u64, u64);

/// How many call sites a message lists.
const LISTED: usize = 5;

/// Which figure puts a site first.
#[derive(Clone, Copy)]
pub(super) enum Rank {
    Allocations,
    Bytes,
}

/// The largest sites, each on a line that starts with a line break. `total` is the allocations
/// and bytes of all sites. Slow: it resolves names.
pub(super) fn sites(sites: &[SiteFigures], total: (u64, u64), rank: Rank) -> String {
    if sites.is_empty() {
        return "\n  the call sites are known only with MEMPROF_MODE=exact".to_owned();
    }
    // Stacks that differ only outside the program's own code read the same: add them up.
    let profile = crate::process::snapshot();
    let mut places = BTreeMap::<String, (u64, u64)>::new();
    for &(site, count, size) in sites {
        let sum = places.entry(profile.describe_site(site)).or_default();
        *sum = (sum.0 + count, sum.1 + size);
    }
    let mut places = Vec::from_iter(places);
    places.order_by_key(|&(_, (count, size))| match rank {
        Rank::Allocations => Reverse((count, size)),
        Rank::Bytes => Reverse((size, count)),
    });

    let mut text = String::new();
    for (place, (count, size)) in places.iter().take(LISTED) {
        text += &format!("\n  {place}: {}, {}", allocations(*count), bytes(*size));
    }
    // From the totals, since a measurement keeps only its largest sites.
    let (mut count, mut size) = total;
    for (_, listed) in places.iter().take(LISTED) {
        (count, size) = (count - listed.0, size - listed.1);
    }
    if count > 0 {
        text += &format!("\n  elsewhere: {}, {}", allocations(count), bytes(size));
    }
    text
}

pub(super) fn allocations(count: u64) -> String {
    units::counted(count, "allocation")
}

/// Exact, since a limit can be broken by one byte.
pub(super) fn bytes(count: u64) -> String {
    let exact = units::counted(count, "byte");
    match count {
        ..1024 => exact,
        _ => format!("{exact} ({})", units::bytes(count)),
    }
}
