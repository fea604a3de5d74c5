//! The live blocks of one declared domain, and the uses that the program noted.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memprof_runtime::domain::Held;
use memprof_runtime::now_ns;
use memprof_runtime::raw::{DomainId, MarkId, SiteId};
use rustc_hash::FxHashMap;

use super::{Backing, Shape};
use crate::base::order::Order;
use crate::profile::gpu::{Amount, add_duration};
use crate::profile::managed::{Declared, LiveBlock, SiteUses, Uses};

/// How many live blocks of a domain a profile lists.
pub(super) const LISTED: usize = 1000;

/// One block's uses. PERF: noting one takes no lock.
#[derive(Default)]
pub(super) struct Noted {
    /// The count and the bytes.
    read: [AtomicU64; 2],
    written: [AtomicU64; 2],
    /// Zero until the first use.
    last_ns: AtomicU64,
}

impl Noted {
    pub(super) fn read(&self, bytes: u64) {
        self.note(&self.read, bytes);
    }

    pub(super) fn written(&self, bytes: u64) {
        self.note(&self.written, bytes);
    }

    fn note(&self, [count, sum]: &[AtomicU64; 2], bytes: u64) {
        count.fetch_add(1, Relaxed);
        _ = sum.fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(bytes)));
        self.last_ns.store(now_ns(), Relaxed);
    }

    fn uses(&self) -> Uses {
        let amount = |[count, bytes]: &[AtomicU64; 2]| Amount {
            count: count.load(Relaxed),
            bytes: bytes.load(Relaxed),
        };
        Uses {
            read: amount(&self.read),
            written: amount(&self.written),
        }
    }

    fn last_ns(&self) -> Option<u64> {
        Some(self.last_ns.load(Relaxed)).filter(|&ns| ns > 0)
    }
}

struct Block {
    /// The site that made it.
    site: SiteId,
    bytes: u64,
    mark: MarkId,
    shape: Option<Shape>,
    made_ns: u64,
    noted: Arc<Noted>,
}

#[derive(Clone, Default)]
struct Site {
    /// Of the blocks that were freed, but for `most_bytes`.
    figures: SiteUses,
    live_bytes: u64,
}

impl Site {
    fn change(&mut self, old_bytes: u64, new_bytes: u64) {
        self.live_bytes = self
            .live_bytes
            .saturating_sub(old_bytes)
            .saturating_add(new_bytes);
        self.figures.most_bytes = self.figures.most_bytes.max(self.live_bytes);
    }

    fn count(&mut self, block: &Block, now_ns: u64) {
        self.figures.site = block.site;
        self.figures.uses.merge(block.noted.uses());
        let unused_ns = now_ns.saturating_sub(block.noted.last_ns().unwrap_or(block.made_ns));
        add_duration(&mut self.figures.unused_for, unused_ns, block.bytes);
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    /// By the address of their uses.
    live: FxHashMap<usize, Block>,
    sites: FxHashMap<SiteId, Site>,
}

fn key(noted: &Arc<Noted>) -> usize {
    Arc::as_ptr(noted).addr()
}

impl Blocks {
    pub(super) fn len(&self) -> usize {
        self.live.len()
    }

    pub(super) fn insert(&mut self, noted: &Arc<Noted>, held: &Held) {
        let (site, bytes) = (held.site(), held.bytes());
        self.sites.entry(site).or_default().change(0, bytes);
        let block = Block {
            site,
            bytes,
            mark: MarkId::default(),
            shape: None,
            made_ns: now_ns(),
            noted: noted.clone(),
        };
        self.live.insert(key(noted), block);
    }

    pub(super) fn resize(&mut self, noted: &Arc<Noted>, held: &Held) {
        if let Some(block) = self.live.get_mut(&key(noted)) {
            self.sites
                .entry(block.site)
                .or_default()
                .change(block.bytes, held.bytes());
            (block.bytes, block.shape) = (held.bytes(), None);
        }
    }

    pub(super) fn tag(&mut self, noted: &Arc<Noted>, mark: MarkId, shape: Option<Shape>) {
        if let Some(block) = self.live.get_mut(&key(noted)) {
            (block.mark, block.shape) = (mark, shape);
        }
    }

    pub(super) fn remove(&mut self, noted: &Arc<Noted>) {
        if let Some(block) = self.live.remove(&key(noted)) {
            let site = self.sites.entry(block.site).or_default();
            site.change(block.bytes, 0);
            site.count(&block, now_ns());
        }
    }

    pub(super) fn describe(&self, domain: DomainId, backing: Backing) -> Declared {
        let (mut sites, now_ns) = (self.sites.clone(), now_ns());
        for block in self.live.values() {
            sites.entry(block.site).or_default().count(block, now_ns);
        }
        let mut sites: Vec<_> = sites.into_values().map(|site| site.figures).collect();
        sites.order_by_key(|site| site.site);
        let mut largest: Vec<_> = self.live.values().collect();
        largest.order_by_key(|block| (Reverse(block.bytes), block.made_ns));
        let blocks = largest.iter().take(LISTED).map(|block| LiveBlock {
            site: block.site,
            bytes: block.bytes,
            mark: block.mark,
            shape: block.shape.as_ref().map(Shape::to_string),
            made_ns: block.made_ns,
            last_use_ns: block.noted.last_ns(),
            uses: block.noted.uses(),
        });
        Declared {
            domain,
            backing,
            sites,
            blocks: blocks.collect(),
        }
    }
}
