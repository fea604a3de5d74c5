//! The executable and its libraries, as they come and go.
//!
//! A module that was unloaded keeps its entry, since recorded frames point to it. One that is
//! loaded again at the same place gets its entry back.

use crate::data::raw::{self, ModuleId};
use crate::store::{Arena, Zeroed};
#[cfg(target_os = "linux")]
use crate::sys::loader::{self, Loaded};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

#[cfg_attr(
    not(tuned_unwinder),
    expect(dead_code, reason = "only the walker reads unwind tables")
)]
pub(super) struct Module {
    path: &'static [u8],
    build_id: &'static [u8],
    pub(super) bias: usize,
    span: Range<usize>,
    /// The address of `.eh_frame_hdr`, and the readable segment that holds it.
    pub(super) unwind_tables: Option<(usize, Range<usize>)>,
    /// Whether `dlclose` can never unload it.
    pub(super) permanent: bool,
}

struct Entry {
    module: std::cell::UnsafeCell<std::mem::MaybeUninit<Module>>,
    /// The newest listing that had it. Zero until `module` is written.
    listed: AtomicU64,
}

// SAFETY: `module` may hold anything, and zero is a number.
unsafe impl Zeroed for Entry {}
// SAFETY: `module` is written once, by the thread that added the entry, before `listed` is set.
unsafe impl Sync for Entry {}

impl Entry {
    fn module(&self) -> Option<&Module> {
        // SAFETY: `listed` is set after the only write.
        (self.listed.load(Acquire) != 0).then(|| unsafe { (*self.module.get()).assume_init_ref() })
    }
}

static ENTRIES: Arena<Entry> = Arena::new();
/// The newest complete listing. A listing is named by the loader's count of changes, plus one.
static LISTING: AtomicU64 = AtomicU64::new(0);
/// A child of `fork` may have inherited the loader's lock from a thread that it does not have.
static LOADER_UNSAFE: AtomicBool = AtomicBool::new(false);

pub(crate) fn in_forked_child() {
    LOADER_UNSAFE.store(true, Relaxed);
}

pub(crate) fn note_first_modules() {
    #[cfg(target_os = "linux")]
    {
        // In this order, no other thread can add a module ahead of the executable.
        refresh();
        loader::look_up_functions();
    }
}

/// Whether `backtrace` would take the loader's lock, which this process may have inherited taken.
#[cfg(tuned_unwinder)]
pub(super) fn is_search_unsafe() -> bool {
    LOADER_UNSAFE.load(Relaxed) && !loader::has_lock_free_search()
}

/// The module that holds `address` now.
///
/// # Safety
///
/// `address` is in a function on the calling thread's stack, or in no module.
pub(super) unsafe fn find(address: usize) -> Option<(ModuleId, &'static Module)> {
    let search = |permanent: bool| {
        let listing = LISTING.load(Acquire);
        (0..ENTRIES.len()).rev().find_map(|id| {
            let entry = ENTRIES.get(id)?;
            let module = entry
                .module()
                .filter(|module| module.permanent == permanent)?;
            let loaded = permanent || entry.listed.load(Relaxed) >= listing;
            (loaded && module.span.contains(&address)).then_some((ModuleId(id), module))
        })
    };
    search(true).or_else(|| {
        #[cfg(target_os = "linux")]
        {
            // SAFETY: the caller vouches that the module stays loaded.
            let found = unsafe { loader::module_at(address, |loaded| note(&loaded, 1, false)) };
            if let Some(found) = found {
                return found;
            }
            refresh();
        }
        // Without a new listing, an entry may be of a module that is gone.
        (!LOADER_UNSAFE.load(Relaxed)).then(|| search(false).or_else(|| search(true)))?
    })
}

/// Finds or adds a module's entry. Racing threads may add it twice; the first is used from then on.
#[cfg(target_os = "linux")]
fn note(loaded: &Loaded<'_>, listing: u64, permanent: bool) -> Option<(ModuleId, &'static Module)> {
    let (span, path, build_id) = (loaded.span(), loaded.path(), loaded.build_id());
    let known = (0..ENTRIES.len()).find_map(|id| {
        let entry = ENTRIES.get(id)?;
        let module = entry.module()?;
        (module.span == span && module.path == path && module.build_id == build_id)
            .then_some((id, entry))
    });
    let (id, entry) = known.or_else(|| {
        let module = Module {
            path: crate::store::keep_bytes(path)?,
            build_id: crate::store::keep_bytes(build_id)?,
            bias: loaded.bias(),
            span: loaded.span(),
            unwind_tables: loaded.unwind_tables(),
            permanent,
        };
        let (id, entry) = ENTRIES.push()?;
        // SAFETY: the entry is new, and nobody reads it until `listed` is set.
        unsafe { (*entry.module.get()).write(module) };
        Some((id, entry))
    })?;
    if entry.listed.load(Relaxed) < listing {
        entry
            .listed
            .fetch_max(listing, std::sync::atomic::Ordering::Release);
    }
    Some((ModuleId(id), entry.module()?))
}

/// Brings the entries up to date. The loader's lock makes callers take turns, so no lock of
/// memprof's may be held here: a thread inside the loader may be waiting for it.
#[cfg(target_os = "linux")]
fn refresh() {
    use std::ops::ControlFlow;
    use std::sync::atomic::Ordering::Release;

    if LOADER_UNSAFE.load(Relaxed) {
        return;
    }
    let mut listing = 0;
    loader::each_module(|loaded| {
        let is_executable = listing == 0;
        listing = loaded.changes() + 1;
        if listing <= LISTING.load(Acquire) {
            return ControlFlow::Break(());
        }
        let name = loaded
            .path()
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default();
        let is_system = [
            &b"libc.so"[..],
            b"libpthread.so",
            b"libgcc_s.so",
            b"libstd-",
            b"ld-",
        ]
        .iter()
        .any(|prefix| name.starts_with(prefix));
        note(
            &loaded,
            listing,
            is_executable || is_system || loaded.is_own(),
        );
        ControlFlow::Continue(())
    });
    LISTING.fetch_max(listing, Release);
}

/// Every module that was ever listed. The executable's path is empty.
pub(super) fn modules() -> Vec<raw::Module> {
    let describe = |module: &Module| raw::Module {
        path: String::from_utf8_lossy(module.path).into_owned(),
        build_id: module.build_id.to_vec(),
        bias: module.bias as u64,
        start: module.span.start as u64,
        end: module.span.end as u64,
    };
    ENTRIES
        .iter()
        .map(|entry| entry.module().map(describe).unwrap_or_default())
        .collect()
}
