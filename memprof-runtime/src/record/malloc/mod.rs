//! C's memory: the domains `malloc` and `mmap`.
//!
//! The program gets memprof's definitions of those functions (`symbols`). They pass each call on to
//! glibc or to a preloaded allocator, and record it unless the thread has a [`Shield`].

mod batch;
pub mod blocks;
mod events;
pub mod mappings;
mod symbols;
mod tags;

pub(crate) use batch::{Batch, totals};
pub use sys::interposer::Shield;
pub(crate) use {mappings::live_mappings, tags::tag_bytes};
#[cfg(scans)]
pub(crate) use {mappings::visit_anonymous_mappings, tags::list_every_block, tags::visit_blocks};

use crate::data::limits::Limit;
use crate::data::raw::DomainId;
use crate::record::{domain, state};
use crate::sys::{self, interposer};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What is fixed when the two domains begin.
struct Tracking {
    malloc: DomainId,
    mmap: DomainId,
    /// What the kernel calls a thread that was given no name.
    inherited_name: [u8; 16],
}

static TRACKING: OnceLock<Tracking> = OnceLock::new();
/// Set once it is known that nothing will be recorded.
static IS_IDLE: AtomicBool = AtomicBool::new(false);

/// Whether a call is only to be passed on.
#[inline(always)]
fn passes() -> bool {
    Shield::is_up() || IS_IDLE.load(Relaxed)
}

/// The domain `malloc`, if there is one.
pub(crate) fn heap_domain() -> Option<DomainId> {
    Some(TRACKING.get()?.malloc)
}

/// The domain `mmap`, if there is one.
pub(crate) fn mappings_domain() -> Option<DomainId> {
    Some(TRACKING.get()?.mmap)
}

/// The kernel's name for the calling thread, padded with zeros, if it has one of its own.
pub(crate) fn thread_name() -> Option<[u8; 16]> {
    let inherited = TRACKING.get()?.inherited_name;
    Some(interposer::thread_name()).filter(|&name| name != inherited)
}

/// Runs before `main`, and starts recording if no allocation has yet.
pub extern "C" fn install() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if !HAS_RUN.swap(true, Relaxed) && begin().is_none() {
        IS_IDLE.store(true, Relaxed);
    }
}

fn begin() -> Option<()> {
    interposer::next::resolve_all();
    let is_reached = events::sees(interposer::allocate_in_libc);
    let _shield = Shield::raise();
    state::is_recording().then_some(())?;
    if !is_reached {
        Limit::MallocOverridden.pass();
        return None;
    }
    interposer::find_system_code();
    let tracking = Tracking {
        malloc: domain::declare("malloc")?,
        mmap: domain::declare("mmap")?,
        inherited_name: interposer::thread_name(),
    };
    state::shield_rust();
    TRACKING.set(tracking).ok()?;
    events::record_early_blocks();
    if interposer::can_measure_blocks() {
        tags::allow_trailers();
    }
    Some(())
}
