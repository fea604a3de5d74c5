//! The two large tables of a snapshot, its stacks and its sites, before they are copied.
//!
//! A copy of a million sites is nearly as large as the ledger. So only their totals are read at the
//! snapshot's moment. The rest is read a batch at a time, for whoever writes or merges it.

use crate::data::raw::{Histogram, Reallocs, Site, SiteTotals, Snapshot, StackId, StackNode};
use crate::ledger::LEDGER;
use crate::snapshot::{history, reset};
use crate::store::histogram::merge;
use std::sync::Arc;

/// Each batch takes a pass over all counters, so there are at most this many.
const MOST_BATCHES: usize = 16;
const LEAST_BATCH: usize = 1 << 14;
/// A site with a few buckets in its histograms.
const SITE_BYTES: usize = size_of::<Site>() + 64;

/// What a snapshot's outline lacks.
pub struct Tables {
    pub(super) totals: Vec<SiteTotals>,
    /// How many of those are the ledger's. The others were added to make its peaks add up.
    pub(super) ledger_sites: usize,
    pub(super) stacks: u32,
    pub(super) taken_ns: u64,
    pub(super) baseline: Option<Arc<Snapshot>>,
}

impl Tables {
    /// The totals of each site.
    pub fn totals(&self) -> &[SiteTotals] {
        &self.totals
    }

    /// About how much memory [`Self::copy_into`] takes.
    pub fn bytes_of_copy(&self) -> u64 {
        self.totals.len() as u64 * SITE_BYTES as u64
            + u64::from(self.stacks) * size_of::<StackNode>() as u64
    }

    /// The innermost frame of a stack, and its caller. A root has none.
    pub fn node(&self, stack: StackId) -> Option<StackNode> {
        LEDGER.catalog.node(stack)
    }

    /// [`Snapshot::stacks`].
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = StackNode> {
        (0..self.stacks).map(|id| self.node(StackId(id)).unwrap_or_default())
    }

    /// [`Snapshot::sites`]. It allocates.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let len = self.totals.len();
        let step = len.div_ceil(MOST_BATCHES).max(LEAST_BATCH);
        (0..len)
            .step_by(step)
            .flat_map(move |first| self.batch(first, len.min(first + step)))
    }

    /// Makes the outline a whole snapshot.
    pub fn copy_into(self, outline: &mut Snapshot) {
        outline.sites = self.batch(0, self.totals.len());
        outline.stacks = self.stacks().collect();
    }

    fn batch(&self, first: usize, end: usize) -> Vec<Site> {
        let mut sites = Vec::from_iter(self.totals[first..end].iter().map(Site::from));
        let known = &mut sites[..self.ledger_sites.clamp(first, end) - first];
        if known.is_empty() {
            return sites;
        }
        LEDGER.read_histograms(first, known);
        history::note_activity(first, known, self.taken_ns);
        let before = self.baseline.as_ref().and_then(|it| it.sites.get(first..));
        for (now, before) in known.iter_mut().zip(before.unwrap_or_default()) {
            reset::subtract_site(now, before);
        }
        known.iter_mut().for_each(fit_to_totals);
        sites
    }
}

/// The program may have allocated more since the totals were read.
fn fit_to_totals(site: &mut Site) {
    let counted: u64 = site.sizes.iter().map(|bucket| bucket.1).sum();
    if counted > site.allocations {
        // Scaling the running sum leaves no remainder.
        let scale =
            |count| (u128::from(count) * u128::from(site.allocations) / u128::from(counted)) as u64;
        let mut before = 0;
        site.sizes.retain_mut(|(_, count)| {
            let after = before + *count;
            (*count, before) = (scale(after) - scale(before), after);
            *count > 0
        });
    }
    if let Some(reallocs) = &mut site.reallocs {
        reallocs.count = reallocs.count.min(site.allocations);
        reallocs.grown = reallocs.grown.min(reallocs.count);
    }
    site.reallocs.take_if(|reallocs| reallocs.count == 0);
}

fn add_each(sum: &mut Histogram, part: &Histogram) {
    part.iter()
        .for_each(|&(bound, count)| merge(sum, bound, count));
}

impl Site {
    /// Adds the figures of another site to this one's.
    pub fn absorb(&mut self, other: &Self) {
        for (sum, part) in [
            (&mut self.allocations, other.allocations),
            (&mut self.allocated_bytes, other.allocated_bytes),
            (&mut self.live_blocks, other.live_blocks),
            (&mut self.live_bytes, other.live_bytes),
            (&mut self.blocks_at_peak, other.blocks_at_peak),
            (&mut self.bytes_at_peak, other.bytes_at_peak),
            (&mut self.padding_bytes, other.padding_bytes),
        ] {
            *sum = sum.saturating_add(part);
        }
        add_each(&mut self.sizes, &other.sizes);
        add_each(&mut self.lifetimes, &other.lifetimes);
        add_each(&mut self.live_ages, &other.live_ages);
        if let Some(part) = &other.reallocs {
            let sum: &mut Reallocs = self.reallocs.get_or_insert_default();
            sum.count += part.count;
            sum.grown += part.grown;
            sum.outgrown_bytes = sum.outgrown_bytes.saturating_add(part.outgrown_bytes);
            add_each(&mut sum.chain_lengths, &part.chain_lengths);
            add_each(&mut sum.final_sizes, &part.final_sizes);
        }
        let spans = self.allocating_ns.into_iter().chain(other.allocating_ns);
        self.allocating_ns = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }
}

#[cfg(test)]
#[test]
fn sizes_that_were_read_later_shrink_alike() {
    let mut site = Site {
        allocations: 1001,
        sizes: vec![(16, 1000), (4096, 1000)],
        ..Site::default()
    };
    fit_to_totals(&mut site);
    assert_eq!(site.sizes, [(16, 500), (4096, 501)]);
}
