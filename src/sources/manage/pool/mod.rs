//! What the host's pool and the GPU's share: size classes, the idle buffers and their cap.

pub(crate) mod host;
pub(super) mod list;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use memprof_runtime::raw::{DomainId, SiteId};
use memprof_runtime::{domain, internal};

use super::Purpose;
use crate::base::locks;
use crate::profile::system::Pressure;

/// From this level on, pools let their idle buffers go.
pub(crate) const GIVE_WAY_AT: Pressure = Pressure::High;

/// A pool's figures so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Requests that an idle buffer served.
    pub hits: u64,
    /// Requests that needed a new buffer.
    pub misses: u64,
    /// Buffers that were freed for the cap, or trimmed.
    pub discarded: u64,
    /// What waits in the pool now.
    pub idle_bytes: u64,
    /// The most that ever did. It is never over the cap.
    pub most_idle_bytes: u64,
}

/// Rounds a size up to one of four classes in each doubling, so by less than a quarter.
pub(crate) fn size_class(size: u64) -> u64 {
    let step = 1 << size.checked_ilog2().unwrap_or(0).saturating_sub(2);
    size.checked_next_multiple_of(step).unwrap_or(size)
}

/// The idle buffers of one pool. Buffers of one `Class` can stand in for each other.
pub(crate) struct Shelf<Class, Buffer> {
    cap_bytes: u64,
    /// Where idle buffers are charged: the line that made the pool, marked as idle.
    pub(crate) idle_site: Option<SiteId>,
    /// No buffer is dropped while this is held.
    idle: Mutex<Idle<Class, Buffer>>,
    /// Only changed while `idle` is held. The list of pools reads it.
    stats: list::Shared,
}

struct Idle<Class, Buffer> {
    /// By the number of their return, and so oldest first.
    by_age: BTreeMap<u64, (Class, u64, Buffer)>,
    by_class: BTreeSet<(Class, u64)>,
    returns: u64,
    stats: PoolStats,
}

impl<Class: Copy + Ord, Buffer> Shelf<Class, Buffer> {
    /// `domain` is absent where nothing is recorded.
    pub(crate) fn new(name: &str, domain: Option<DomainId>, cap_bytes: u64) -> Self {
        let site = domain.and_then(domain::site_here);
        Self {
            cap_bytes,
            idle_site: site.and_then(|site| domain::marked(site, Purpose::idle())),
            idle: Mutex::new(Idle {
                by_age: BTreeMap::new(),
                by_class: BTreeSet::new(),
                returns: 0,
                stats: PoolStats::default(),
            }),
            stats: list::enter(name, domain, cap_bytes),
        }
    }

    fn with_idle<R>(&self, work: impl FnOnce(&mut Idle<Class, Buffer>) -> R) -> R {
        let mut idle = locks::lock(&self.idle);
        let result = internal(|| work(&mut idle));
        self.stats.set(idle.stats);
        result
    }

    /// The buffer of this class that came back last, which is a hit.
    pub(crate) fn take(&self, class: Class) -> Option<Buffer> {
        self.with_idle(|idle| {
            let &(_, newest) = idle
                .by_class
                .range((class, 0)..=(class, u64::MAX))
                .next_back()?;
            idle.stats.hits += 1;
            idle.remove(newest)
        })
    }

    pub(crate) fn count_miss(&self) {
        self.with_idle(|idle| idle.stats.misses += 1);
    }

    /// Keeps a buffer if it fits under the cap, and frees the oldest ones to make room.
    /// `charge` runs on a buffer that is kept.
    pub(crate) fn give_back(
        &self,
        class: Class,
        bytes: u64,
        mut buffer: Buffer,
        charge: impl FnOnce(&mut Buffer),
    ) {
        let Some(room) = self.cap_bytes.checked_sub(bytes) else {
            return self.with_idle(|idle| idle.stats.discarded += 1);
        };
        charge(&mut buffer);
        drop(self.with_idle(|idle| {
            let displaced: Vec<_> = std::iter::from_fn(|| idle.discard_over(room)).collect();
            idle.returns += 1;
            idle.by_age.insert(idle.returns, (class, bytes, buffer));
            idle.by_class.insert((class, idle.returns));
            idle.stats.idle_bytes += bytes;
            idle.stats.most_idle_bytes = idle.stats.most_idle_bytes.max(idle.stats.idle_bytes);
            displaced
        }));
    }

    /// Frees the oldest buffers until at most `idle_bytes` wait.
    pub(crate) fn trim(&self, idle_bytes: u64) {
        // One at a time, which needs no memory.
        while self
            .with_idle(|idle| idle.discard_over(idle_bytes))
            .is_some()
        {}
    }

    pub(crate) fn stats(&self) -> PoolStats {
        locks::lock(&self.idle).stats
    }
}

impl<Class: Copy + Ord, Buffer> Idle<Class, Buffer> {
    fn remove(&mut self, number: u64) -> Option<Buffer> {
        let (class, bytes, buffer) = self.by_age.remove(&number)?;
        self.by_class.remove(&(class, number));
        self.stats.idle_bytes -= bytes;
        Some(buffer)
    }

    /// The oldest buffer, if more than `bytes` wait.
    fn discard_over(&mut self, bytes: u64) -> Option<Buffer> {
        let oldest = self.by_age.keys().next();
        let &oldest = oldest.filter(|_| self.stats.idle_bytes > bytes)?;
        self.stats.discarded += 1;
        self.remove(oldest)
    }
}

#[cfg(test)]
#[test]
fn a_size_class_is_less_than_a_quarter_larger() {
    for size in (1..5000).chain([1 << 40, (1 << 40) + 1, u64::MAX - 1]) {
        let class = size_class(size);
        assert!(class >= size && class - size <= size / 4, "{size}");
        assert_eq!(size_class(class), class);
    }
    assert_eq!([0, 1024, 1025].map(size_class), [0, 1024, 1280]);
}
