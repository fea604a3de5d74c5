//! The kinds that only a GPU has, and what they share.

pub(super) mod fragmentation;
pub(super) mod mappable;
pub(super) mod recreated;
pub(super) mod retained;
pub(super) mod small_writes;
pub(super) mod staging;

use memprof_runtime::raw::SiteId;

use super::{Finding, Search, Stake};
use crate::profile::gpu::{Amount, Device, Maker, Mover};
use crate::query::gpu::Line;
use crate::query::group;

/// The search for one kind on one device.
pub(crate) struct Gpu<'a> {
    pub(super) search: &'a Search<'a>,
    pub device: &'a Device,
}

impl Gpu<'_> {
    /// The first of `sites` stands for all.
    fn finding(
        &self,
        stake: Stake,
        sites: impl IntoIterator<Item = SiteId>,
        evidence: String,
        advice: &str,
    ) -> Finding {
        let (profile, sites) = (self.search.profile, Vec::from_iter(sites));
        let via = sites.first().and_then(|&site| Line::of(profile, site).via);
        let via = via.map(|via| format!("in {}, ", via.function));
        let finding = self.search.finding(self.device.domain, stake);
        finding
            .at(profile, sites)
            .saying(via.unwrap_or_default() + &evidence, advice)
    }

    /// Groups rows by the line of code that their sites are shown as. No group is empty.
    fn by_line<'r, T>(&self, rows: &'r [T], site: fn(&T) -> SiteId) -> Vec<Vec<&'r T>> {
        let lines = group::rows(rows, |row| Line::of(self.search.profile, site(row)));
        lines.into_iter().map(|it| it.1).collect()
    }

    pub(super) fn makers(&self) -> Vec<Vec<&Maker>> {
        self.by_line(&self.device.makers, |maker| maker.site)
    }

    pub(super) fn movers(&self) -> Vec<Vec<&Mover>> {
        self.by_line(&self.device.movers, |mover| mover.site)
    }
}

fn summed(amounts: impl Iterator<Item = Amount>) -> Amount {
    let mut sum = Amount::default();
    amounts.for_each(|amount| sum.merge(amount));
    sum
}
