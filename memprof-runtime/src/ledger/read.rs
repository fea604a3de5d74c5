//! Reads the ledger while it is being written.

use super::counters::Amount;
use super::totals::Epoch;
use super::{Ledger, SiteCounters, largest};
use crate::data::limits::{DOMAINS, LARGE_BLOCK_BYTES, LISTED_BLOCKS};
use crate::data::raw::{self, DomainId, SiteId};
use crate::store::histogram::{Bucket, merge};
use std::ops::Range;

/// The ledger at one moment, but for the one event that each thread may have been in.
pub(crate) struct Reading {
    pub(crate) sites: Vec<raw::Site>,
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

    /// For each site, what is live and what was live at the peak; and each domain's peak.
    fn read_amounts(&self) -> (Vec<(Amount, Amount)>, [u64; DOMAINS]) {
        let _turn = self.reader.lock();
        let mut attempts_left = 3;
        loop {
            let peaks = domains().map(|domain| self.peak_bytes(domain));
            let epochs = self.begin_read();
            let mut amounts =
                vec![<(Amount, Amount)>::default(); self.catalog.site_count() as usize];
            for (counters, site, domain) in self.counters_below(amounts.len()) {
                let (live, at_peak) = counters.live_at(epochs[domain.index()]);
                amounts[site.index()].0 += live;
                amounts[site.index()].1 += at_peak;
            }
            // A new peak during the scan leaves the shares mixed from two moments.
            let mixed = domains().map(|domain| {
                !self
                    .totals(domain)
                    .epoch()
                    .same_peak(epochs[domain.index()])
            });
            attempts_left -= 1;
            if !mixed.contains(&true) {
                return (amounts, peaks);
            } else if attempts_left == 0 {
                // The domain keeps setting peaks, so what is live is the best account of them.
                for (id, (live, at_peak)) in (0..).zip(&mut amounts) {
                    if self
                        .catalog
                        .place(SiteId(id))
                        .is_some_and(|place| mixed[place.domain.index()])
                    {
                        *at_peak = *live;
                    }
                }
                return (amounts, peaks);
            }
        }
    }

    pub(crate) fn read(&self) -> Reading {
        let (amounts, peaks) = self.read_amounts();
        let whole = |signed: i64| signed.max(0) as u64;
        let site = |(id, &(live, at_peak)): (u32, &(Amount, Amount))| raw::Site {
            place: self.catalog.place(SiteId(id)).unwrap_or_default(),
            live_blocks: whole(live.blocks),
            live_bytes: whole(live.bytes),
            blocks_at_peak: whole(at_peak.blocks),
            bytes_at_peak: whole(at_peak.bytes),
            ..raw::Site::default()
        };
        let mut sites = Vec::with_capacity(amounts.len() + DOMAINS);
        sites.extend((0..).zip(&amounts).map(site));
        for (counters, site, _) in self.counters_below(sites.len()) {
            counters.read_into(&mut sites[site.index()]);
        }
        for site in &mut sites {
            // A block that was moved here can bring its chain to a site that made no realloc.
            site.reallocs.take_if(|reallocs| reallocs.count == 0);
        }
        let blocks = self.read_sampled(&mut sites);
        Reading {
            sites,
            blocks,
            peaks,
        }
    }

    /// Adds the ages and chains of live blocks to `sites`, and returns the largest blocks.
    fn read_sampled(&self, sites: &mut [raw::Site]) -> Vec<raw::Block> {
        let mut blocks = self.largest.read();
        blocks.retain(|block| block.site.index() < sites.len());
        let now_ns = crate::sys::clock::now_ns();
        let mut large = Vec::new();
        for block in self.sampled.iter().filter_map(|record| record.observe()) {
            let Some(site) = sites.get_mut(block.site.index()) else {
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
            if block.bytes >= LARGE_BLOCK_BYTES as u64 {
                large.push(block);
            }
        }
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
