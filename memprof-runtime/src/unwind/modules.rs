//! The executable and its libraries, as they come and go.
//!
//! A module that was unloaded keeps its entry, since recorded frames point to it. One that is
//! loaded again at the same place gets its entry back.

use crate::data::raw::{self, ModuleId};
use crate::store::Table;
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
    #[cfg(scans)]
    data: loader::Data,
    /// The newest listing that had it.
    listed: AtomicU64,
}

static MODULES: Table<Module> = Table::new();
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
        if loader::is_std_apart() {
            crate::data::limits::Limit::SharedStd.pass();
        }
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
        let (id, module) = MODULES.iter().rfind(|(_, module)| {
            let loaded = permanent || module.listed.load(Relaxed) >= listing;
            module.permanent == permanent && loaded && module.span.contains(&address)
        })?;
        Some((ModuleId(id), module))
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
    let known = MODULES.iter().find(|(_, module)| {
        module.span == span && module.path == path && module.build_id == build_id
    });
    let id = known.map(|(id, _)| id).or_else(|| {
        MODULES.push(Module {
            path: crate::store::keep_bytes(path)?,
            build_id: crate::store::keep_bytes(build_id)?,
            bias: loaded.bias(),
            span: loaded.span(),
            unwind_tables: loaded.unwind_tables(),
            permanent,
            #[cfg(scans)]
            data: loaded.data(permanent),
            listed: AtomicU64::new(listing),
        })
    })?;
    let module = MODULES.get(id)?;
    if module.listed.load(Relaxed) < listing {
        module.listed.fetch_max(listing, Relaxed);
    }
    Some((ModuleId(id), module))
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
    let (lasting, mut position, mut listing) = (loader::lasting_modules(), 0, 0);
    loader::each_module(|loaded| {
        listing = loaded.changes() + 1;
        if listing <= LISTING.load(Acquire) {
            return ControlFlow::Break(());
        }
        note(&loaded, listing, position < lasting || loaded.is_own());
        position += 1;
        ControlFlow::Continue(())
    });
    LISTING.fetch_max(listing, Release);
}

pub(super) fn bias(id: ModuleId) -> usize {
    MODULES.get(id.0).map_or(0, |module| module.bias)
}

/// Every module that was ever listed. The executable's path is empty.
pub(crate) fn modules() -> Vec<raw::Module> {
    let describe = |(_, module): (u32, &Module)| raw::Module {
        path: String::from_utf8_lossy(module.path).into_owned(),
        build_id: module.build_id.to_vec(),
        bias: module.bias as u64,
        start: module.span.start as u64,
        end: module.span.end as u64,
    };
    MODULES.iter().map(describe).collect()
}

#[cfg(scans)]
pub(crate) mod for_scans {
    use super::*;

    pub(crate) fn refresh_modules() {
        refresh();
    }

    /// The statics and thread-locals of each module that is loaded, with its bias.
    pub(crate) fn module_data() -> impl Iterator<Item = (ModuleId, usize, &'static loader::Data)> {
        let listing = LISTING.load(Acquire);
        let loaded = MODULES
            .iter()
            .filter(move |(_, it)| it.permanent || it.listed.load(Relaxed) >= listing);
        loaded.map(|(id, module)| (ModuleId(id), module.bias, &module.data))
    }

    /// How far below the thread pointer those thread-locals begin.
    pub(crate) fn thread_local_bytes() -> usize {
        let below = module_data().filter_map(|(_, _, data)| Some(data.thread_locals?.0));
        below.max().unwrap_or(0)
    }

    pub(crate) fn is_in_executable(address: usize) -> bool {
        MODULES
            .get(0)
            .is_some_and(|module| module.span.contains(&address))
    }

    pub(in crate::unwind) fn is_permanent(address: usize) -> bool {
        MODULES
            .iter()
            .any(|(_, module)| module.permanent && module.span.contains(&address))
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
#[test]
fn a_library_that_is_opened_later_is_not_permanent_whatever_its_name() {
    let named = |name: &str| {
        refresh();
        let mut all = MODULES.iter().map(|(_, module)| module);
        all.find(|module| module.path.ends_with(name.as_bytes()))
            .unwrap()
    };
    let copy = format!(
        "{}/ld-{}.so",
        std::env::temp_dir().display(),
        std::process::id()
    );
    std::fs::copy(str::from_utf8(named("/libgcc_s.so.1").path).unwrap(), &copy).unwrap();
    // SAFETY: the name ends in a zero, and a second copy of that library disturbs nothing.
    unsafe { libc::dlopen(format!("{copy}\0").as_ptr().cast(), libc::RTLD_LAZY) };
    std::fs::remove_file(&copy).unwrap();
    assert!(named("/libc.so.6").permanent && !named(&copy).permanent);
}
