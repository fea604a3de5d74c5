//! Chooses the sites that a point lists: each domain's largest, and a sample of the rest.
//!
//! The sample is a threshold sample. A site under the threshold is picked in proportion to its
//! bytes, and then stands for the threshold, so the sum over any set of sites is unbiased. Each
//! site draws the same lot at every point, which keeps such sums steady over time.

use crate::data::limits::{HISTORY_SAMPLE, HISTORY_SITES};
use crate::data::raw::{DomainId, HistoryPoint, SiteId};
use crate::ledger::LEDGER;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Room for the sites of each domain.
#[derive(Default)]
pub(super) struct Listing(BTreeMap<DomainId, Vec<(SiteId, u64)>>);

impl Listing {
    /// `live` has the live bytes of every site.
    pub(super) fn fill(&mut self, point: &mut HistoryPoint, live: impl Iterator<Item = u64>) {
        self.0.values_mut().for_each(Vec::clear);
        for (site, bytes) in (0..).map(SiteId).zip(live).filter(|&(_, bytes)| bytes > 0) {
            if let Some(place) = LEDGER.catalog.place(site) {
                self.0.entry(place.domain).or_default().push((site, bytes));
            }
        }
        self.0.values_mut().for_each(|sites| list(point, sites));
        point.live_bytes.sort_unstable();
        point.smaller.sort_unstable();
    }
}

fn list(point: &mut HistoryPoint, sites: &mut [(SiteId, u64)]) {
    if sites.len() > HISTORY_SITES {
        sites.select_nth_unstable_by_key(HISTORY_SITES, |&(site, bytes)| (Reverse(bytes), site));
        point.unlisted_at_most = point.unlisted_at_most.max(sites[HISTORY_SITES].1);
    }
    let (largest, rest) = sites.split_at(sites.len().min(HISTORY_SITES));
    point.live_bytes.extend(largest);
    let bytes = rest.iter().map(|it| it.1).fold(0, u64::saturating_add);
    let threshold = match rest.len() {
        ..=HISTORY_SAMPLE => 0,
        _ => (bytes / HISTORY_SAMPLE as u64 + 1).next_power_of_two(),
    };
    let picked = rest.iter().filter(|it| it.1 > lot(it.0, threshold));
    let picked = picked.map(|&(site, bytes)| (site, bytes.max(threshold)));
    point.smaller.extend(picked.take(2 * HISTORY_SAMPLE));
    point.smaller_threshold = point.smaller_threshold.max(threshold);
}

/// A number under `threshold`. Multiples of the golden ratio spread more evenly than random ones.
fn lot(site: SiteId, threshold: u64) -> u64 {
    let fraction = u64::from(site.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((u128::from(fraction) * u128::from(threshold)) >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_list_adds_up_for_any_large_part_of_many_sites() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter((0..65_536).map(|id| (SiteId(id), random.u64(1..400))));
        let mut point = HistoryPoint::default();
        list(&mut point, &mut all.clone());
        let listed = [point.live_bytes, point.smaller].concat();
        assert!(listed.len() <= HISTORY_SITES + 2 * HISTORY_SAMPLE);
        let parts: [fn(u32) -> bool; 3] = [|_| true, |id| id % 3 == 0, |id| id < 20_000];
        for part in parts {
            let sum = |sites: &[(SiteId, u64)]| -> u64 {
                sites.iter().filter(|it| part(it.0.0)).map(|it| it.1).sum()
            };
            let (truth, estimate) = (sum(&all), sum(&listed));
            assert!(truth.abs_diff(estimate) < truth / 7, "{truth}, {estimate}");
        }
    }
}
