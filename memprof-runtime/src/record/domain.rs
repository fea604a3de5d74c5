//! Kinds of memory other than the heap: their names, and the blocks that are recorded in them.
//!
//! Everything here is inert unless memprof is recording.

use crate::data::limits::{DOMAINS, Limit};
use crate::data::raw::{DomainId, MarkId, SiteId};
use crate::ledger::{Extent, LEDGER, SiteCounters, Tag};
use crate::record::scope::Event;
use crate::record::state;
use crate::record::thread::{Local, Thread};
use crate::store::Names;
use crate::unwind::Registers;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// The largest block. Sums of such sizes stay far from overflowing.
pub const MAX_BYTES: u64 = 1 << 50;

static NAMES: Names = Names::new(&["host"]);
/// The first reason stands for none.
static REASONS: Names = Names::new(&[""]);
static EXTRAS: [Extras; DOMAINS] = [const {
    Extras {
        frees_unseen: AtomicU32::new(0),
        allocations: AtomicU64::new(0),
        allocated_bytes: AtomicU64::new(0),
    }
}; DOMAINS];

struct Extras {
    /// An id in `REASONS`.
    frees_unseen: AtomicU32,
    /// The sums of the domain's sites, for reading without a scan.
    allocations: AtomicU64,
    allocated_bytes: AtomicU64,
}

fn extras(domain: DomainId) -> &'static Extras {
    &EXTRAS[domain.index() % DOMAINS]
}

/// The domain of this name. `None` if nothing is recorded, or if there are too many.
pub fn declare(name: &str) -> Option<DomainId> {
    state::is_recording().then_some(())?;
    let id = NAMES.intern(name, || (NAMES.len() as usize) < DOMAINS);
    if id.is_none() {
        Limit::Domains.pass();
    }
    id.map(DomainId)
}

/// Says that the domain's frees cannot be seen, so that its live bytes and peak are absent.
pub fn mark_frees_unseen(domain: DomainId, why: &str) {
    extras(domain)
        .frees_unseen
        .store(REASONS.intern(why, || true).unwrap_or(0), Relaxed);
}

pub(crate) fn frees_unseen(domain: DomainId) -> Option<&'static str> {
    Some(REASONS.get(extras(domain).frees_unseen.load(Relaxed))).filter(|why| !why.is_empty())
}

pub(crate) fn ids() -> impl Iterator<Item = DomainId> {
    (0..NAMES.len()).map(DomainId)
}

pub(crate) fn name(domain: DomainId) -> &'static str {
    NAMES.get(domain.0)
}

pub(crate) fn names() -> Vec<String> {
    NAMES.all()
}

/// A domain's allocations and their bytes.
pub(crate) fn cumulative(domain: DomainId) -> (u64, u64) {
    match domain {
        DomainId::HOST => crate::record::scope::host_totals(),
        _ => (
            extras(domain).allocations.load(Relaxed),
            extras(domain).allocated_bytes.load(Relaxed),
        ),
    }
}

/// Runs `record` with the counters of the caller's stack, scope and thread.
#[inline(always)]
fn at_caller<R>(
    domain: DomainId,
    record: impl FnOnce(&mut Thread, &'static SiteCounters, SiteId) -> R,
) -> Option<R> {
    state::is_recording().then_some(())?;
    let recorded = Registers::with(|from| {
        Local::get().with_thread(|thread| {
            let tally = thread.scopes.tally_in_all_scopes();
            // SAFETY: `from` is of the function that this is inlined into.
            let counters = unsafe {
                thread
                    .locator
                    .counters(domain, from, tally, &mut thread.shard)
            }?;
            Some(record(thread, counters, counters.site()?))
        })?
    });
    if recorded.is_none() {
        Limit::Lost.pass();
    }
    recorded
}

pub(super) fn count(thread: &Thread, domain: DomainId, size: u64, old_size: u64) {
    extras(domain).allocations.fetch_add(1, Relaxed);
    extras(domain).allocated_bytes.fetch_add(size, Relaxed);
    thread
        .scopes
        .tell_measurements(Event::allocation(domain, None, size, old_size));
}

/// Names the caller's stack, scope and thread, without counting anything.
#[inline(never)]
pub fn site_here(domain: DomainId) -> Option<SiteId> {
    at_caller(domain, |_, _, site| site)
}

/// The site that differs from `site` by its mark alone.
pub fn marked(site: SiteId, mark: MarkId) -> Option<SiteId> {
    LEDGER.catalog.marked(site, mark)
}

/// What was said of a site's blocks.
pub fn mark_of(site: SiteId) -> MarkId {
    LEDGER.catalog.place(site).unwrap_or_default().mark
}

pub(crate) fn capped(bytes: u64) -> u64 {
    if bytes > MAX_BYTES {
        Limit::BlockBytes.pass();
    }
    bytes.min(MAX_BYTES)
}

/// Records one allocation of up to [`MAX_BYTES`] at the caller's stack, scope and thread. The
/// domain is not the host.
#[inline(always)]
pub fn record(domain: DomainId, bytes: u64) -> Option<Held> {
    record_marked(domain, bytes, MarkId::default())
}

/// The same for a block that has its mark from the start, so that its allocation has it too.
#[inline(never)]
pub fn record_marked(domain: DomainId, bytes: u64, mark: MarkId) -> Option<Held> {
    (domain != DomainId::HOST).then_some(())?;
    let bytes = capped(bytes);
    at_caller(domain, |thread, counters, site| {
        let twin = (mark != MarkId::default()).then(|| marked(site, mark));
        let twin = twin
            .flatten()
            .and_then(|it| Some((it, thread.shard.counters(it)?)));
        let (site, counters) = twin.unwrap_or((site, counters));
        count(thread, domain, bytes, 0);
        Held {
            domain,
            site,
            bytes,
            tag: thread
                .shard
                .allocate(domain, counters, Extent::of_size(bytes)),
        }
    })
}

/// A live block. Dropping it, on any thread, is the free.
#[derive(Debug)]
pub struct Held {
    domain: DomainId,
    site: SiteId,
    tag: Tag,
    bytes: u64,
}

impl Held {
    /// The site that holds it.
    pub fn site(&self) -> SiteId {
        self.site
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Says something of it. Its life goes on, at the marked twin of its site.
    pub fn mark(&mut self, mark: MarkId) {
        if let Some(marked) = mark_block(self.tag, self.bytes, mark) {
            (self.site, self.tag) = marked;
        }
    }

    /// Records a realloc at the caller's site. It keeps its mark.
    #[inline(never)]
    pub fn resize(&mut self, bytes: u64) {
        let bytes = capped(bytes);
        let mark = LEDGER.catalog.place(self.site).map(|place| place.mark);
        at_caller(self.domain, |thread, counters, site| {
            count(thread, self.domain, bytes, self.bytes);
            let [old, new] = [self.bytes, bytes].map(Extent::of_size);
            self.tag = (thread.shard).reallocate(self.domain, counters, self.tag, old, new);
            (self.site, self.bytes) = (site, bytes);
        });
        if let Some(mark) = mark.filter(|&mark| mark != MarkId::default()) {
            self.mark(mark);
        }
    }

    /// Moves its live bytes to a site of its domain, which is no allocation. Its life at the old
    /// site ends.
    pub fn move_to(&mut self, site: SiteId) {
        if let Some(tag) = hand_over(self.domain, self.tag, self.bytes, site) {
            (self.site, self.tag) = (site, tag);
        }
    }
}

/// Moves a live block to `site`, and returns its new tag.
pub(crate) fn hand_over(domain: DomainId, tag: Tag, bytes: u64, site: SiteId) -> Option<Tag> {
    (LEDGER.catalog.place(site)?.domain == domain).then_some(())?;
    Local::get().with_thread(|thread| {
        let counters = thread.shard.counters(site)?;
        thread.shard.restart_life(tag);
        Some(
            thread
                .shard
                .transfer(domain, counters, tag, Extent::of_size(bytes)),
        )
    })?
}

/// Moves a live block to the marked twin of its site. Returns that, and the block's new tag.
pub(crate) fn mark_block(tag: Tag, bytes: u64, mark: MarkId) -> Option<(SiteId, Tag)> {
    let site = marked(LEDGER.site_of(tag)?, mark)?;
    let domain = LEDGER.catalog.place(site)?.domain;
    Local::get().with_thread(|thread| {
        let counters = thread.shard.counters(site)?;
        Some((
            site,
            thread
                .shard
                .rename(domain, counters, tag, Extent::of_size(bytes)),
        ))
    })?
}

impl Drop for Held {
    fn drop(&mut self) {
        let recorded = Local::get().with_thread(|thread| {
            thread
                .shard
                .free(self.domain, self.tag, Extent::of_size(self.bytes));
            thread
                .scopes
                .tell_measurements(Event::free(self.domain, self.bytes));
        });
        recorded.unwrap_or_else(|| Limit::Lost.pass());
    }
}
