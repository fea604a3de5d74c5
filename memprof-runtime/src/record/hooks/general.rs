//! Records an event in any mode and any state of its thread.

use super::{Hooks, Resizing, extent, tags};
use crate::data::limits::Limit;
use crate::data::raw::DomainId;
use crate::ledger::{Extent, Sample, SiteCounters, Tag};
use crate::record::scope::Event;
use crate::record::state;
use crate::record::thread::{Local, Owner, Thread};
use crate::store::Lock;
use crate::unwind::Registers;
use std::alloc::Layout;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const HOST: DomainId = DomainId::HOST;
/// What `malloc` gives anyway.
const USUAL_ALIGN: usize = 16;

static OWN_HEAP_BYTES: AtomicU64 = AtomicU64::new(0);
static PAUSED: AtomicBool = AtomicBool::new(false);

/// What memprof has on the program's heap.
pub(crate) fn own_heap_bytes() -> u64 {
    OWN_HEAP_BYTES.load(Relaxed)
}

/// While paused, new host blocks are counted nowhere. Frees of older ones still count.
pub fn set_paused(paused: bool) {
    /// Keeps each change of the flag together with its wish for every event.
    static CHANGING: Lock<()> = Lock::new(());
    if state::is_recording() {
        let _changing = CHANGING.lock();
        if PAUSED.swap(paused, Relaxed) != paused {
            state::want_every_event(paused);
        }
    }
}

/// Whose a block is that this thread allocates now.
pub(crate) fn owner(local: &Local) -> Owner {
    match local.owner() {
        Owner::Program if PAUSED.load(Relaxed) => Owner::Nobody,
        owner => owner,
    }
}

/// Returns the tag that the block got.
///
/// # Safety
///
/// As for [`Hooks::allocated`], and `from` is of a function that has not returned.
#[inline(never)]
pub(super) unsafe fn allocated(
    hooks: Hooks,
    block: *mut u8,
    layout: Layout,
    old: Option<Resizing>,
    from: Registers,
) -> Tag {
    let (local, new) = (Local::get(), extent(block, layout));
    let owner = owner(local);
    // A block that changes hands is a free for the one and a new block for the other.
    let kept = old.filter(|old| owner == Owner::Program && old.tag.is_counted());
    if let (Some(old), None) = (old, kept) {
        freeing(old.tag, old.block);
    }
    let tag = match owner {
        Owner::Program => {
            // SAFETY: the caller vouches for `from`.
            let tag = local.with_thread(|thread| unsafe {
                record(hooks, thread, new, layout.align(), kept, from)
            });
            tag.unwrap_or_else(|| {
                Limit::Lost.pass();
                Tag::UNCOUNTED
            })
        }
        Owner::Memprof => {
            OWN_HEAP_BYTES.fetch_add(new.size, Relaxed);
            Tag::OWN
        }
        Owner::Nobody => Tag::UNCOUNTED,
    };
    // SAFETY: the caller vouches for the block.
    unsafe { tags::put(hooks, block, layout, tag) };
    tag
}

/// # Safety
///
/// `from` was taken on this thread, in a function that has not returned.
pub(super) unsafe fn record(
    hooks: Hooks,
    thread: &mut Thread,
    new: Extent,
    align: usize,
    old: Option<Resizing>,
    from: Registers,
) -> Tag {
    let own_tally = thread.scopes.count_in_all_scopes();
    // SAFETY: the caller vouches for `from`.
    let tag = unsafe { record_in_tally(hooks, thread, new, align, old, from) };
    thread.scopes.count_in(own_tally);
    tag
}

/// # Safety
///
/// As for [`record`].
#[inline(always)]
unsafe fn record_in_tally(
    hooks: Hooks,
    thread: &mut Thread,
    new: Extent,
    align: usize,
    old: Option<Resizing>,
    from: Registers,
) -> Tag {
    let exact = hooks.0 & state::EXACT != 0;
    let picked = if exact {
        None
    } else {
        thread.sampler.pick(new.size, &mut thread.shard.random)
    };
    let counters = (exact || picked.is_some()).then(|| {
        // SAFETY: the caller vouches for `from`.
        unsafe {
            thread
                .locator
                .counters(HOST, from, thread.scopes.tally(), &mut thread.shard)
        }
    });
    let counters = counters.flatten();
    let site = counters.filter(|_| exact).and_then(SiteCounters::site);
    let old_size = old.map_or(0, |old| old.block.size);
    thread
        .scopes
        .tell_measurements(Event::allocation(HOST, site, new.size, old_size));
    if exact {
        return record_at(thread, counters, new, align, old);
    }
    let sample = counters
        .zip(picked)
        .map(|(counters, (blocks, bytes))| Sample {
            counters,
            blocks,
            bytes,
        });
    if let Some(Sample {
        counters, blocks, ..
    }) = sample
    {
        note_padding(thread, counters, new.size, align, blocks.into());
    }
    let tag = thread
        .shard
        .count_allocation(HOST, old.map(|old| (old.tag, old.block)), new, sample);
    count_in_scopes(thread, new, old);
    tag
}

/// Records a block of `exact` at the site of `counters`. Without them, the totals still count it.
#[inline(always)]
pub(super) fn record_at(
    thread: &mut Thread,
    counters: Option<&'static SiteCounters>,
    new: Extent,
    align: usize,
    old: Option<Resizing>,
) -> Tag {
    let tag = match (counters, old) {
        (Some(counters), None) => thread.shard.allocate(HOST, counters, new),
        (Some(counters), Some(old)) => thread
            .shard
            .reallocate(HOST, counters, old.tag, old.block, new),
        (None, _) => {
            Limit::Lost.pass();
            thread
                .shard
                .count_allocation(HOST, old.map(|old| (old.tag, old.block)), new, None)
        }
    };
    if let Some(counters) = counters {
        note_padding(thread, counters, new.size, align, 1);
    }
    count_in_scopes(thread, new, old);
    tag
}

#[inline(always)]
fn note_padding(
    thread: &mut Thread,
    counters: &SiteCounters,
    size: u64,
    align: usize,
    blocks: u64,
) {
    if align > USUAL_ALIGN
        && let padding @ 1.. = size.wrapping_neg() & (align as u64 - 1)
    {
        thread.shard.note_padding(counters, padding * blocks);
    }
}

#[inline(always)]
fn count_in_scopes(thread: &mut Thread, new: Extent, old: Option<Resizing>) {
    thread
        .scopes
        .count_allocation(new.size, old.map_or(0, |old| old.block.size));
    thread.scopes.note_published(&mut thread.shard.published);
}

#[inline(always)]
pub(super) fn record_free(thread: &mut Thread, tag: Tag, block: Extent) {
    thread.shard.free(HOST, tag, block);
    thread.scopes.count_free(block.size);
    thread.scopes.note_published(&mut thread.shard.published);
}

#[inline(never)]
pub(super) fn freeing(tag: Tag, block: Extent) {
    if tag == Tag::OWN {
        OWN_HEAP_BYTES.fetch_sub(block.size, Relaxed);
    } else if tag.is_counted() {
        let recorded = Local::get().with_thread(|thread| {
            record_free(thread, tag, block);
            thread
                .scopes
                .tell_measurements(Event::free(HOST, block.size));
        });
        recorded.unwrap_or_else(|| Limit::Lost.pass());
    }
}
