//! Records an event in any mode and any state of its thread.

use super::{Hooks, Resizing, extent, tags};
use crate::ledger::{Cell, Extent, Sample, Tag};
use crate::limits::Limit;
use crate::raw::DomainId;
use crate::scope::Event;
use crate::state;
use crate::store::Lock;
use crate::thread::{Local, Owner, Thread};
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
pub(super) fn owner(local: &Local) -> Owner {
    match local.owner() {
        Owner::Program if PAUSED.load(Relaxed) => Owner::Nobody,
        owner => owner,
    }
}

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
) {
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
    unsafe { tags::put(hooks, block, layout, tag) }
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
    let exact = hooks.0 & state::EXACT != 0;
    let picked = if exact {
        None
    } else {
        thread.sampler.pick(new.size, &mut thread.shard.random)
    };
    let cell = (exact || picked.is_some()).then(|| {
        // SAFETY: the caller vouches for `from`.
        unsafe {
            thread
                .locator
                .cell(HOST, from, thread.scopes.tally(), &mut thread.shard)
        }
    });
    let cell = cell.flatten();
    let site = cell.filter(|_| exact).and_then(Cell::site);
    let old_size = old.map_or(0, |old| old.block.size);
    thread
        .scopes
        .tell_probes(Event::allocation(HOST, site, new.size, old_size));
    if exact {
        return record_at(thread, cell, new, align, old);
    }
    let sample = cell.zip(picked).map(|(cell, (blocks, bytes))| Sample {
        cell,
        blocks,
        bytes,
    });
    if let Some(Sample { cell, blocks, .. }) = sample {
        note_padding(thread, cell, new.size, align, blocks.into());
    }
    let tag = thread
        .shard
        .allocate_lightly(old.map(|old| (old.tag, old.block)), new, sample);
    count_in_scopes(thread, new, old);
    tag
}

/// Records a block of `exact` at the site of `cell`. Without a cell, the totals still count it.
#[inline(always)]
pub(super) fn record_at(
    thread: &mut Thread,
    cell: Option<&'static Cell>,
    new: Extent,
    align: usize,
    old: Option<Resizing>,
) -> Tag {
    let tag = match (cell, old) {
        (Some(cell), None) => thread.shard.allocate(HOST, cell, new),
        (Some(cell), Some(old)) => thread.shard.reallocate(HOST, cell, old.tag, old.block, new),
        (None, _) => {
            Limit::Lost.pass();
            thread
                .shard
                .allocate_lightly(old.map(|old| (old.tag, old.block)), new, None)
        }
    };
    if let Some(cell) = cell {
        note_padding(thread, cell, new.size, align, 1);
    }
    count_in_scopes(thread, new, old);
    tag
}

#[inline(always)]
fn note_padding(thread: &mut Thread, cell: &Cell, size: u64, align: usize, blocks: u64) {
    if align > USUAL_ALIGN
        && let padding @ 1.. = size.wrapping_neg() & (align as u64 - 1)
    {
        thread.shard.note_padding(cell, padding * blocks);
    }
}

#[inline(always)]
fn count_in_scopes(thread: &mut Thread, new: Extent, old: Option<Resizing>) {
    thread
        .scopes
        .count_allocation(new.size, old.map_or(0, |old| old.block.size));
    thread.scopes.settle_if(&mut thread.shard.published);
}

#[inline(always)]
pub(super) fn record_free(thread: &mut Thread, tag: Tag, block: Extent) {
    thread.shard.free(HOST, tag, block);
    thread.scopes.count_free(block.size);
    thread.scopes.settle_if(&mut thread.shard.published);
}

#[inline(never)]
pub(super) fn freeing(tag: Tag, block: Extent) {
    if tag == Tag::OWN {
        OWN_HEAP_BYTES.fetch_sub(block.size, Relaxed);
    } else if tag.is_counted() {
        let recorded = Local::get().with_thread(|thread| {
            record_free(thread, tag, block);
            thread.scopes.tell_probes(Event::free(HOST, block.size));
        });
        recorded.unwrap_or_else(|| Limit::Lost.pass());
    }
}
