//! The ledger: who allocated what, what is live, and who held the peak.
//!
//! It knows nothing of threads or pointers. A writer holds a [`Shard`], through which it counts
//! in [`SiteCounters`] of its own, for each site that it allocates at or frees for. A site's figures
//! are the sum of its counters, so a free on another thread needs no shared counter.
//!
//! ```text
//!   Shard 0 ──> Counters(site 7)  +3 blocks ─┐
//!   Shard 1 ──> Counters(site 7)  −2 blocks ─┴─> site 7: 1 block live
//!      └──── pending bytes ──(in batches)──> Totals of the domain
//! ```

mod catalog;
mod counters;
mod largest;
#[cfg(all(test, loom))]
mod model;
mod read;
mod sampled;
mod shard;
mod tag;
#[cfg(test)]
mod tests;
mod totals;

pub(crate) use catalog::Catalog;
pub(crate) use counters::SiteCounters;
pub(crate) use shard::{Extent, Pending, Sample, Shard};
pub(crate) use tag::Tag;
#[cfg(scans)]
pub(crate) use totals::BATCH;

use crate::data::limits::DOMAINS;
use crate::data::raw::DomainId;
use crate::store::{Arena, Index, Lock, budget::Allowance};

pub(crate) struct Ledger {
    totals: [totals::Totals; DOMAINS],
    pub(crate) catalog: catalog::Catalog,
    shards: Arena<shard::Shared>,
    counters: Arena<SiteCounters>,
    /// For some sites, the id of the counters that any shard may write.
    shared: Index,
    allowance: Allowance,
    sampled: Arena<sampled::SampledRecord>,
    largest: largest::Largest,
    /// Makes readers take turns, since counters save their value for one of them only. No writer
    /// takes it.
    reader: Lock<()>,
}

/// The ledger of this process.
pub(crate) static LEDGER: Ledger = Ledger::new();

impl Ledger {
    pub(crate) const fn new() -> Self {
        Self {
            totals: [const { totals::Totals::new() }; DOMAINS],
            catalog: catalog::Catalog::new(),
            shards: Arena::new(),
            counters: Arena::new(),
            shared: Index::new(),
            allowance: Allowance::new(),
            sampled: Arena::new(),
            largest: largest::Largest::new(),
            reader: Lock::new(()),
        }
    }

    #[inline(always)]
    fn totals(&self, domain: DomainId) -> &totals::Totals {
        &self.totals[domain.index() % DOMAINS]
    }

    fn record(&self, tag: Tag) -> Option<&'static sampled::SampledRecord> {
        self.sampled.get(tag.sampled()?)
    }

    /// The site of the live block that has this tag.
    pub(crate) fn site_of(&self, tag: Tag) -> Option<crate::data::raw::SiteId> {
        tag.site().or_else(|| Some(self.record(tag)?.get()?.site))
    }

    /// The host's bytes that no shard has published yet.
    fn pending_bytes(&self) -> i64 {
        self.shards.iter().map(shard::Shared::pending).sum()
    }

    /// A domain's live bytes, without what threads have not published yet.
    #[inline(always)]
    pub(crate) fn published_bytes(&self, domain: DomainId) -> i64 {
        self.totals(domain).published()
    }

    /// A domain's live bytes.
    pub(crate) fn live_bytes(&self, domain: DomainId) -> i64 {
        // A batch leaves its shard before it is published, so in this order it is not seen twice.
        let published = self.totals(domain).published();
        match domain {
            DomainId::HOST => published + self.pending_bytes(),
            _ => published,
        }
    }

    /// A domain's highest live bytes, up to now.
    pub(crate) fn peak_bytes(&self, domain: DomainId) -> u64 {
        self.totals(domain).offer_peak(self.live_bytes(domain))
    }

    /// Moves the live bytes of a domain other than the host by `change`, in steps that took them
    /// `rise` above where they began.
    #[cfg(interposes)]
    pub(crate) fn publish(&self, domain: DomainId, rise: i64, change: i64) {
        let totals = self.totals(domain);
        totals.offer_peak(totals.published() + rise);
        totals.publish(change);
    }

    /// The highest live bytes since the last call.
    pub(crate) fn take_high(&self, domain: DomainId) -> u64 {
        self.totals(domain).take_high(self.live_bytes(domain))
    }

    /// The highest live bytes since the last `take_high`.
    pub(crate) fn high(&self, domain: DomainId) -> u64 {
        self.totals(domain)
            .high()
            .max(self.live_bytes(domain))
            .max(0) as u64
    }

    /// Makes what is live now the peak.
    pub(crate) fn reset_peak(&self, domain: DomainId) {
        self.totals(domain).reset_peak(self.live_bytes(domain));
    }
}
