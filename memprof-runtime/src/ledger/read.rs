//! Reads the ledger while it is being written.

use super::totals::Epoch;
use super::{Ledger, SiteCounters, largest};
use crate::data::limits::{DOMAINS, LARGE_BLOCK_BYTES, LISTED_BLOCKS};
use crate::data::raw::{self, DomainId, SiteId, SiteTotals};
use crate::store::histogram::{Bucket, merge};
use std::ops::Range;

/// The ledger at one moment, but for the one event that each thread may have been in.
pub(crate) struct Reading<Site = SiteTotals> {
    pub(crate) sites: Vec<Site>,
    pub(crate) blocks: Vec<raw::Block>,
    /// Each domain's peak, as its totals have it.
    pub(crate) peaks: [u64; DOMAINS],
}

fn domains() -> [DomainId; DOMAINS] {
    std::array::from_fn(|id| DomainId(id as u32))
}

impl Ledger {
    /// The counters whose site is below `sites`, each with that site and its domain.
    fn counters_below(
        &self,
        sites: usize,
    ) -> impl Iterator<Item = (&'static SiteCounters, SiteId, DomainId)> {
        self.counters.iter().filter_map(move |counters| {
            let site = counters.site().filter(|site| site.index() < sites)?;
            Some((counters, site, self.catalog.place(site)?.domain))
        })
    }

    fn begin_read(&self) -> [Epoch; DOMAINS] {
        domains().map(|domain| self.totals(domain).begin_read())
    }

    /// Sets `live` to each site's live bytes and allocations.
    pub(crate) fn read_live(&self, live: &mut Vec<(i64, u64)>) {
        let _turn = self.reader.lock();
        let epochs = self.begin_read();
        live.clear();
        live.resize(self.catalog.site_count() as usize, (0, 0));
        for (counters, site, domain) in self.counters_below(live.len()) {
            let (bytes, allocations) = &mut live[site.index()];
            *bytes += counters.live_at(epochs[domain.index()]).0.bytes;
            *allocations += counters.allocations();
        }
    }

    /// Gives the live blocks and bytes of each of a domain's counters. Both are negative in one that
    /// frees what other shards allocated.
    pub(crate) fn each_live(&self, domain: DomainId, mut visit: impl FnMut(i64, i64)) {
        let _turn = self.reader.lock();
        let epoch = self.totals(domain).begin_read();
        for (counters, ..) in self.counters_below(usize::MAX).filter(|it| it.2 == domain) {
            let (live, _) = counters.live_at(epoch);
            visit(live.blocks, live.bytes);
        }
    }

    /// The addresses of a heap's large live blocks, and how many blocks each stands for.
    pub(crate) fn large_blocks(
        &self,
        domain: DomainId,
    ) -> impl Iterator<Item = (Range<usize>, f64)> {
        let blocks = self.sampled.iter().filter_map(|record| record.observe());
        let large = blocks.filter(|it| it.bytes >= LARGE_BLOCK_BYTES as u64 && it.address != 0);
        let own = large.filter(move |it| {
            self.catalog
                .place(it.site)
                .is_some_and(|it| it.domain == domain)
        });
        own.map(|it| {
            let stands_for = it.sampled_bytes.max(it.bytes) as f64 / it.bytes as f64;
            (it.address..it.address + it.bytes as usize, stands_for)
        })
    }

    /// Each site's totals, and each domain's peak.
    fn read_totals(&self) -> (Vec<SiteTotals>, [u64; DOMAINS]) {
        let _turn = self.reader.lock();
        let (mut sites, mut attempts_left) = (Vec::new(), 3);
        loop {
            let peaks = domains().map(|domain| self.peak_bytes(domain));
            let epochs = self.begin_read();
            let count = self.catalog.site_count();
            sites.clear();
            sites.reserve_exact(count as usize + DOMAINS);
            sites.extend((0..count).map(|id| SiteTotals {
                place: self.catalog.place(SiteId(id)).unwrap_or_default(),
                ..SiteTotals::default()
            }));
            for (counters, site, domain) in self.counters_below(sites.len()) {
                counters.add_totals(epochs[domain.index()], &mut sites[site.index()]);
            }
            // A new peak during the scan leaves the shares mixed from two moments.
            let mixed = domains().map(|domain| {
                !self
                    .totals(domain)
                    .epoch()
                    .same_peak(epochs[domain.index()])
            });
            attempts_left -= 1;
            if mixed.contains(&true) && attempts_left > 0 {
                continue;
            }
            for site in &mut sites {
                // The domain keeps setting peaks, so what is live is the best account of them.
                if mixed[site.place.domain.index()] {
                    (site.blocks_at_peak, site.bytes_at_peak) = (site.live_blocks, site.live_bytes);
                }
                for held in [
                    &mut site.live_blocks,
                    &mut site.live_bytes,
                    &mut site.blocks_at_peak,
                    &mut site.bytes_at_peak,
                ] {
                    *held = held.cast_signed().max(0).cast_unsigned();
                }
            }
            return (sites, peaks);
        }
    }

    pub(crate) fn read(&self) -> Reading {
        let (sites, peaks) = self.read_totals();
        Reading {
            blocks: self.largest_blocks(sites.len()),
            sites,
            peaks,
        }
    }

    /// The same with the histograms.
    #[cfg(test)]
    pub(crate) fn read_whole(&self) -> Reading<raw::Site> {
        let Reading {
            sites,
            blocks,
            peaks,
        } = self.read();
        let mut sites = Vec::from_iter(sites.iter().map(raw::Site::from));
        self.read_histograms(0, &mut sites);
        Reading {
            sites,
            blocks,
            peaks,
        }
    }

    /// Adds all but the totals to `sites`, whose ids run on from `first`.
    pub(crate) fn read_histograms(&self, first: usize, sites: &mut [raw::Site]) {
        let position = |site: SiteId| site.index().wrapping_sub(first);
        for counters in self.counters.iter() {
            if let Some(site) = counters.site().and_then(|it| sites.get_mut(position(it))) {
                counters.add_histograms(site);
            }
        }
        for site in &mut *sites {
            // A block that was moved here can bring its chain to a site that made no realloc.
            site.reallocs.take_if(|reallocs| reallocs.count == 0);
        }
        let now_ns = crate::sys::clock::now_ns();
        for block in self.sampled.iter().filter_map(|record| record.observe()) {
            let Some(site) = sites.get_mut(position(block.site)) else {
                continue;
            };
            let weight = u64::from(block.weight);
            let bytes = if block.sampled_bytes > 0 {
                block.sampled_bytes
            } else {
                weight.saturating_mul(block.bytes)
            };
            let age = Bucket::coarse(now_ns.saturating_sub(block.made_ns));
            merge(&mut site.live_ages, age.upper_bound(), bytes);
            if let (Some(reallocs), 1..) = (&mut site.reallocs, block.reallocs) {
                let [length, size] = [block.reallocs.into(), block.bytes].map(Bucket::of);
                merge(&mut reallocs.chain_lengths, length.upper_bound(), weight);
                merge(&mut reallocs.final_sizes, size.upper_bound(), weight);
            }
        }
    }

    /// The largest blocks, live or freed, of the sites below `sites`.
    fn largest_blocks(&self, sites: usize) -> Vec<raw::Block> {
        let mut blocks = self.largest.read();
        blocks.retain(|block| block.site.index() < sites);
        let live = self.sampled.iter().filter_map(|record| record.observe());
        let mut large = Vec::from_iter(
            live.filter(|it| it.bytes >= LARGE_BLOCK_BYTES as u64 && it.site.index() < sites),
        );
        large.sort_unstable_by_key(|block| std::cmp::Reverse(block.bytes));
        blocks.extend(large.iter().take(LISTED_BLOCKS).map(largest::inspect));
        blocks.sort_unstable_by_key(|block| (std::cmp::Reverse(block.bytes), block.made_ns));
        blocks.truncate(LISTED_BLOCKS);
        blocks
    }

    /// Empties the list of the largest freed blocks.
    pub(crate) fn forget_freed_blocks(&self) {
        self.largest.clear();
    }
}
