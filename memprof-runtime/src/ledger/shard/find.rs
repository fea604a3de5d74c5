//! Which counters a shard writes for a site: its own, or the site's shared ones.
//!
//! Counters for each thread and each site would grow as their product. So beyond one set for each
//! site, a shard's own are paid for from the allowance, and without them it shares.

use super::Shard;
use crate::data::raw::SiteId;
use crate::ledger::{SiteCounters, Tag};
use crate::store::Pages;

impl Shard {
    /// The counters that this shard writes for `site`. `None` if there is no memory for them.
    #[inline(always)]
    pub(crate) fn counters(&mut self, site: SiteId) -> Option<&'static SiteCounters> {
        self.existing_counters(Tag::of_site(site))
            .or_else(|| self.other_counters(site))
    }

    /// Those that are this shard's alone.
    #[inline(always)]
    pub(super) fn existing_counters(&self, tag: Tag) -> Option<&'static SiteCounters> {
        *self.counters.get(tag.0 as usize)?
    }

    /// Whether this shard's thread may have `bytes` for a cache that it has missed `uses` times.
    pub(crate) fn may_spend(&mut self, bytes: usize, uses: u64) -> bool {
        self.ledger.allowance.grants(bytes, uses, &mut self.random)
    }

    #[cold]
    fn other_counters(&mut self, site: SiteId) -> Option<&'static SiteCounters> {
        let ledger = self.ledger;
        ledger.catalog.place(site)?;
        let add = |shared| (ledger.counters.push()).inspect(|(_, new)| new.assign(site, shared));
        let position = Tag::of_site(site).0 as usize;
        let is_first = ledger.counters.len() < ledger.catalog.site_count();
        if (position < self.counters.len() || self.lengthen(position).is_some())
            && (is_first || self.may_spend(size_of::<SiteCounters>(), 1))
        {
            self.counters[position] = Some(add(false)?.1);
            return self.counters[position];
        }
        let id = (ledger.shared).id_or_add(site.0.into(), || Some(add(true)?.0))?;
        ledger.counters.get(id)
    }

    fn lengthen(&mut self, position: usize) -> Option<()> {
        let len = (position + 1).next_power_of_two().max(512);
        let added = (len - self.counters.len()) * size_of::<usize>();
        let mut longer = self.may_spend(added, 1).then(|| Pages::new(len))??;
        // Only the entries in use are copied, so that the other pages stay untouched.
        for (new, old) in longer.iter_mut().zip(&*self.counters) {
            if old.is_some() {
                *new = *old;
            }
        }
        self.counters = longer;
        Some(())
    }
}
