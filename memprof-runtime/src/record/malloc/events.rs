//! Records an event of C's heap in any mode and any state of its thread.

use super::tags::{self, Known};
use super::{Batch, heap_domain};
use crate::data::limits::Limit;
use crate::data::raw::DomainId;
use crate::ledger::{Extent, Sample, Tag};
use crate::record::scope::Event;
use crate::record::thread::{Local, Owner, Thread};
use crate::record::{hooks, state};
use crate::sys::interposer::{self, Caller, KeptErrno};
use crate::unwind::Registers;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A block that is being freed or reallocated.
#[derive(Clone, Copy)]
pub(super) struct Old {
    pub(super) address: usize,
    pub(super) known: Known,
}

impl Old {
    fn extent(self) -> Extent {
        let (address, size) = (self.address, self.known.size);
        Extent { address, size }
    }
}

static IS_REACHED: AtomicBool = AtomicBool::new(false);

/// Whether the blocks that `allocate` makes come here. To be called before the domain begins.
pub(super) fn sees(allocate: fn()) -> bool {
    IS_REACHED.store(false, Relaxed);
    allocate();
    IS_REACHED.load(Relaxed)
}

/// The fast path of `sampled` and `counters`. Returns whether `count` ran and said yes.
#[inline(always)]
pub(super) fn try_count(count: impl FnOnce(&mut Batch) -> bool) -> bool {
    state::get() == state::COUNTING | state::SHIELDED
        // SAFETY: a batch's fast paths only do arithmetic.
        && unsafe { Local::get().unguarded_guest_path(|thread| count(&mut thread.malloc)) }
}

/// Whether what this thread allocates now is the program's, and is to be counted.
pub(super) fn is_counted() -> bool {
    hooks::owner(Local::get()) == Owner::Program
}

/// Runs `record` with the calling thread's state.
#[inline(always)]
pub(super) fn with_thread<R>(caller: Caller, record: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let local = Local::get();
    let recorded = if local.is_attached() || !caller.may_hold_locks() {
        local.with_guest_thread(true, record)
    } else {
        interposer::under_foreign_locks(|| local.with_guest_thread(false, record))
    };
    if recorded.is_none() {
        Limit::Lost.pass();
    }
    recorded
}

/// Records a new block, which a realloc made from `old` if that is given. Returns the block.
///
/// # Safety
///
/// As for [`tags::put`].
#[inline(never)]
pub(super) unsafe fn allocated(
    block: *mut c_void,
    size: usize,
    is_padded: bool,
    caller: Caller,
    old: Option<Old>,
) -> *mut c_void {
    let _errno = KeptErrno::new();
    let (address, size) = (block.addr(), size as u64);
    let tag = match heap_domain() {
        Some(domain) if is_counted() && !caller.is_unwinder() => Registers::with(|from| {
            let old = old.filter(|old| old.known.tag.is_counted());
            with_thread(caller, |thread| {
                // SAFETY: `from` is of this function.
                unsafe { record(thread, domain, Extent { address, size }, old, from) }
            })
        }),
        Some(_) => {
            old.inspect(|&old| freed(old, caller));
            None
        }
        None => {
            IS_REACHED.store(true, Relaxed);
            // Once Rust has allocated, its blocks cannot be told from C's until it is shielded.
            (!state::is_started(state::get())).then_some(Tag::UNCOUNTED)
        }
    };
    // SAFETY: the caller vouches for the block.
    let stale = tag.and_then(|tag| unsafe { tags::put(block, is_padded, Known { size, tag }) });
    if let Some(known) = stale {
        freed(Old { address, known }, caller);
    }
    block
}

/// # Safety
///
/// `from` was taken on this thread, in a function that has not returned.
#[inline(always)]
unsafe fn record(
    thread: &mut Thread,
    domain: DomainId,
    new: Extent,
    old: Option<Old>,
    from: Registers,
) -> Tag {
    let (shard, scopes, batch) = (&mut thread.shard, &mut thread.scopes, &mut thread.malloc);
    batch.publish(domain);
    batch.count(new.size);
    let old_size = old.map_or(0, |old| old.known.size);
    scopes.tell_measurements(Event::allocation(domain, None, new.size, old_size));

    let exact = state::get() & state::EXACT != 0;
    let picked = (!exact).then(|| batch.sampler.pick(new.size, &mut shard.random));
    let picked = picked.flatten();
    let tally = scopes.tally_in_all_scopes();
    let counters = (exact || picked.is_some())
        // SAFETY: the caller vouches for `from`.
        .then(|| unsafe { thread.locator.counters(domain, from, tally, shard) })
        .flatten();
    let old = old.map(|old| (old.known.tag, old.extent()));
    match (counters.filter(|_| exact), old) {
        (Some(counters), None) => shard.allocate(domain, counters, new),
        (Some(counters), Some((tag, old))) => shard.reallocate(domain, counters, tag, old, new),
        (None, _) => {
            if exact {
                Limit::Lost.pass();
            }
            let sample = counters
                .zip(picked)
                .map(|(counters, (blocks, bytes))| Sample {
                    counters,
                    blocks,
                    bytes,
                });
            shard.count_allocation(domain, old, new, sample)
        }
    }
}

/// Records the free of a block that was known.
#[inline]
pub(super) fn freed(old: Old, caller: Caller) {
    if let Some(domain) = heap_domain().filter(|_| old.known.tag.is_counted()) {
        with_thread(caller, |thread| {
            thread.malloc.publish(domain);
            thread.shard.free(domain, old.known.tag, old.extent());
            let event = Event::free(domain, old.known.size);
            thread.scopes.tell_measurements(event);
        });
    }
}

/// Counts the live blocks that were made before the domain began, as by the constructors of
/// libraries. Their stacks are not known.
pub(super) fn record_early_blocks() {
    tags::visit_blocks(|address, _, tag| {
        let block = std::ptr::without_provenance_mut(address);
        // SAFETY: no block has a trailer yet, so none is read or written.
        unsafe {
            if let Some((known, _)) = (!tag.is_counted()).then(|| tags::take(block)).flatten() {
                allocated(block, known.size as usize, false, Caller::UNKNOWN, None);
            }
        }
    });
}
