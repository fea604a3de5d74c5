//! The global allocator: it calls the runtime's hooks around an inner allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use memprof_runtime::Mode;
use memprof_runtime::hooks::Hooks;
use memprof_runtime::hooks::counting::{self, Counted};

use super::malloc::Shielded;
use crate::process::{self, Defaults};

/// The allocator that records. Making it the program's is the whole set-up:
///
/// ```
/// #[global_allocator]
/// static ALLOC: memprof::Allocator = memprof::Allocator::system();
/// # fn main() {}
/// ```
///
/// Recording starts with the program's first allocation. When the program ends, a summary goes to
/// standard error, and the profile and its pictures to a new folder under `memprof-out`.
///
/// The builders set the program's defaults, which the `MEMPROF_*` variables override:
///
/// ```
/// use memprof::{Allocator, Mode};
///
/// #[global_allocator]
/// static ALLOC: Allocator = Allocator::system().mode(Mode::Off).no_report();
/// # fn main() {}
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Allocator<A = System> {
    inner: A,
    defaults: Defaults,
}

impl Allocator {
    /// Records what goes to the system's allocator.
    pub const fn system() -> Self {
        Self::new(System)
    }
}

impl<A> Allocator<A> {
    /// Records what goes to `inner`, such as mimalloc or jemalloc.
    pub const fn new(inner: A) -> Self {
        Self {
            inner,
            defaults: Defaults {
                mode: Mode::Exact,
                report: true,
                holders: false,
                thread: true,
            },
        }
    }

    /// The mode to use unless `MEMPROF_MODE` is set. Without this it is `Mode::Exact`.
    pub const fn mode(mut self, mode: crate::profile::Mode) -> Self {
        self.defaults.mode = mode.raw();
        self
    }

    /// Scans the heap now and then to find what holds each block, unless `MEMPROF_HOLDERS=off`.
    ///
    /// A scan stops the program's threads for a moment. It needs [`Mode::Exact`], and Linux on
    /// x86-64.
    ///
    /// ```
    /// #[global_allocator]
    /// static ALLOC: memprof::Allocator = memprof::Allocator::system().holders();
    /// # fn main() {}
    /// ```
    pub const fn holders(mut self) -> Self {
        self.defaults.holders = true;
        self
    }

    /// Writes and prints nothing when the program ends, unless `MEMPROF_REPORT=on` is set.
    pub const fn no_report(mut self) -> Self {
        self.defaults.report = false;
        self
    }

    /// Starts no background thread, unless `MEMPROF_THREAD=on` is set. It is for a program that
    /// sandboxes itself or gives up privileges, which a thread of memprof's would break or keep.
    ///
    /// There is then no timeline, dump, endpoint or report at a signal. The report at exit needs
    /// files, so it is written only if `MEMPROF_REPORT=on` is set.
    ///
    /// ```
    /// #[global_allocator]
    /// static ALLOC: memprof::Allocator = memprof::Allocator::system().no_thread().no_report();
    /// # fn main() {}
    /// ```
    pub const fn no_thread(mut self) -> Self {
        self.defaults.thread = false;
        self
    }

    /// This allocator as it is called while `track_malloc!` records.
    #[inline(always)]
    fn shielded(&self) -> &Allocator<Shielded<A>> {
        // SAFETY: `Shielded` is transparent, and `repr(C)` gives both allocators one layout.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The hooks, with recording started. `None` if it is off.
    #[inline(always)]
    fn hooks(&self) -> Option<Hooks> {
        let hooks = Hooks::current();
        let hooks = if hooks.is_started() {
            hooks
        } else {
            start(self.defaults, std::any::type_name::<A>())
        };
        (!hooks.is_off()).then_some(hooks)
    }
}

#[cold]
fn start(defaults: Defaults, inner: &'static str) -> Hooks {
    process::system::resident::note_allocator(inner);
    if !memprof_runtime::os::SUPPORTED {
        return Hooks::start(Mode::Off, false, &|_| {});
    }
    let mode = process::choose_mode(defaults);
    let lists = process::wants_holders(defaults) && process::obstacle_to_scans(mode).is_none();
    Hooks::start(mode, lists, &|mode| {
        process::start(mode, defaults, super::ALL)
    })
}

/// What follows when the inner allocator fails: null, but on memprof's own thread, which waits for
/// memory. If the program then aborts, the profile says why.
#[cold]
#[inline(never)]
fn failed(size: usize, try_again: impl Fn() -> *mut u8) -> *mut u8 {
    memprof_runtime::os::signal::note_failed_allocation(size);
    memprof_runtime::oom_retry::wait_out(&try_again)
}

/// Takes the count back if the inner allocator has failed. memprof's own thread has no credit, so
/// none waits here.
#[inline(always)]
fn confirm(counted: Counted, block: *mut u8) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn cancel(counted: Counted) -> *mut u8 {
        failed(counted.cancel(), std::ptr::null_mut)
    }
    if block.is_null() {
        return cancel(counted);
    }
    block
}

/// PERF: `System` passes such a layout straight to `malloc`. Its other path needs a stack frame,
/// which every mode would pay for if it were inlined. The fence keeps the two comparisons as two
/// branches, which are fewer instructions.
#[inline(always)]
fn is_ordinary(layout: Layout) -> bool {
    layout.align() <= 16 && {
        compiler_fence(SeqCst);
        layout.align() <= layout.size()
    }
}

// Which hooks a copy of a function is compiled for.
const COUNTING: u8 = 0;
const EXACT: u8 = 1;
const ANY: u8 = 2;

// PERF: each method holds the first tier of `sampled` and `counters`, and otherwise only picks a
// function and jumps to it. So each mode's fast path has a function to itself, with few registers
// to save. The hooks are read anew for each comparison, or the compiler would reorder them.
// A free takes the allocator last, so that its block stays in the register that it came in.
//
// Those functions are `extern "C"`, so a panic in one aborts. Unwinding out of an allocator would
// be undefined behaviour. The first tier is wrapping arithmetic, which cannot panic.
#[expect(improper_ctypes_definitions, reason = "only Rust calls them")]
impl<A: GlobalAlloc> Allocator<A> {
    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`].
    #[inline(always)]
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if Hooks::current().is_counting() && is_ordinary(layout) {
                self.allocate_counting::<ZEROED>(layout)
            } else if Hooks::current().is_exact() {
                self.allocate_recorded::<ZEROED, EXACT>(layout)
            } else if Hooks::current().is_off() && is_ordinary(layout) {
                self.allocate_inner::<ZEROED>(layout)
            } else {
                self.allocate_otherwise::<ZEROED>(layout)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`].
    #[inline(never)]
    unsafe fn allocate_otherwise<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        let (hooks, shielded) = (Hooks::current(), self.shielded());
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if hooks.is_shielded(Hooks::EXACT) {
                shielded.allocate_recorded::<ZEROED, EXACT>(layout)
            } else if hooks.is_shielded(Hooks::COUNTING) && is_ordinary(layout) {
                shielded.allocate_counting::<ZEROED>(layout)
            } else if hooks.behind_shield().is_counting() {
                shielded.allocate_recorded::<ZEROED, COUNTING>(layout)
            } else {
                shielded.allocate_recorded::<ZEROED, ANY>(layout)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`].
    #[inline(always)]
    unsafe fn allocate_inner<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on. Zeroing is left to the inner allocator,
        // which may do it without touching the pages.
        unsafe {
            if ZEROED {
                self.inner.alloc_zeroed(layout)
            } else {
                self.inner.alloc(layout)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`], and the hooks were counting only a moment ago.
    #[inline(always)]
    unsafe fn allocate_counting<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on. Such hooks do not pad.
        unsafe {
            match Counted::new_block(layout.size()) {
                Some(counted) => confirm(counted, self.allocate_inner::<ZEROED>(layout)),
                None => self.allocate_recorded::<ZEROED, COUNTING>(layout),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`], and the hooks were counting only a moment ago.
    #[inline(always)]
    unsafe fn free_counting(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on. Such hooks do not pad.
        unsafe {
            match counting::try_free_on_credit(block, layout.size()) {
                true => self.inner.dealloc(block, layout),
                false => Self::free_counted(block, layout, self),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`], and the hooks are not off.
    #[inline(never)]
    unsafe fn free_otherwise(block: *mut u8, layout: Layout, this: &Self) {
        let (hooks, shielded) = (Hooks::current(), this.shielded());
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if hooks.is_shielded(Hooks::EXACT) {
                Allocator::free_recorded::<EXACT>(block, layout, shielded, hooks);
            } else if hooks.is_shielded(Hooks::COUNTING) {
                shielded.free_counting(block, layout);
            } else {
                Allocator::free_recorded::<ANY>(block, layout, shielded, hooks);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`]. `HOOKS` is what the hooks were a moment ago.
    #[inline(never)]
    unsafe extern "C" fn allocate_recorded<const ZEROED: bool, const HOOKS: u8>(
        &self,
        layout: Layout,
    ) -> *mut u8 {
        let hooks = match HOOKS {
            COUNTING => Some(Hooks::COUNTING),
            EXACT => Some(Hooks::EXACT),
            _ => self.hooks(),
        };
        // SAFETY: padding keeps the size above zero. The hook gets the block that was just made.
        unsafe {
            let Some(hooks) = hooks else {
                return self.allocate_inner::<ZEROED>(layout);
            };
            let allocate = move || self.allocate_inner::<ZEROED>(hooks.padded(layout));
            let mut block = allocate();
            if block.is_null() {
                block = failed(layout.size(), allocate);
                if block.is_null() {
                    return block;
                }
            }
            hooks.allocated(block, layout);
            block
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`], and the hooks were counting only a moment ago.
    #[inline(never)]
    unsafe extern "C" fn free_counted(block: *mut u8, layout: Layout, this: &Self) {
        // SAFETY: the caller's promises are passed on. Such hooks do not pad.
        unsafe {
            if counting::try_free(block, layout.size()) {
                this.inner.dealloc(block, layout);
            } else {
                Self::free_recorded::<ANY>(block, layout, this, Hooks::COUNTING);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`], and the hooks are not off.
    #[inline(never)]
    unsafe extern "C" fn free_recorded<const HOOKS: u8>(
        block: *mut u8,
        layout: Layout,
        this: &Self,
        hooks: Hooks,
    ) {
        let hooks = if HOOKS == EXACT { Hooks::EXACT } else { hooks };
        // SAFETY: the mode never changes, so the block was recorded and padded in the same way.
        // The free is recorded first, since afterwards the address may be another thread's.
        unsafe {
            hooks.freeing(block, layout);
            this.inner.dealloc(block, hooks.padded(layout));
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::realloc`], and the hooks are not off.
    #[inline(never)]
    unsafe extern "C" fn resize_recorded(
        &self,
        block: *mut u8,
        layout: Layout,
        size: usize,
        hooks: Hooks,
    ) -> *mut u8 {
        // SAFETY: the caller promises that the new size is valid for the alignment. The block was
        // recorded and padded as it is here, and a realloc that fails leaves it as it was.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(size, layout.align());
            let old = hooks.resizing(block, layout);
            let (padded, padded_size) = (hooks.padded(layout), hooks.padded(new_layout).size());
            let resize = move || self.inner.realloc(block, padded, padded_size);
            let mut new = resize();
            if new.is_null() {
                new = failed(size, resize);
                if new.is_null() {
                    hooks.not_resized(old, block, layout);
                    return new;
                }
            }
            hooks.resized(old, new, new_layout);
            new
        }
    }
}

// SAFETY: every block comes from the inner allocator, at least as large as asked for and with the
// same alignment, and goes back to it with the layout that it was made with. No hook unwinds,
// since each that could panic is called from an `extern "C"` function.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.allocate::<false>(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.allocate::<true>(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on. Making the block started the hooks.
        unsafe {
            if Hooks::current().is_counting() {
                self.free_counting(block, layout);
            } else if Hooks::current().is_exact() {
                Self::free_recorded::<EXACT>(block, layout, self, Hooks::EXACT);
            } else if Hooks::current().is_off() {
                self.inner.dealloc(block, layout);
            } else {
                Self::free_otherwise(block, layout, self);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let hooks = Hooks::current();
        // SAFETY: the caller's promises are passed on. Making the block started the hooks.
        unsafe {
            if hooks.is_counting()
                && let Some(counted) = Counted::resized(block, layout.size(), size)
            {
                confirm(counted, self.inner.realloc(block, layout, size))
            } else if hooks.is_unshielded() {
                self.resize_recorded(block, layout, size, hooks)
            } else if hooks.is_off() {
                self.inner.realloc(block, layout, size)
            } else {
                (self.shielded()).resize_recorded(block, layout, size, hooks.behind_shield())
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    struct Panics;

    // SAFETY: it gives no block.
    unsafe impl GlobalAlloc for Panics {
        unsafe fn alloc(&self, _: Layout) -> *mut u8 {
            panic!("between the hooks")
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[test]
    fn a_panic_does_not_unwind_out_of_the_allocator() {
        const IS_CHILD: &str = "TEST_ALLOCATOR_PANICS";
        if std::env::var_os(IS_CHILD).is_some() {
            let allocator = Allocator::new(Panics).no_report();
            // SAFETY: the size is not zero.
            _ = std::panic::catch_unwind(|| unsafe { allocator.alloc(Layout::new::<u8>()) });
            return;
        }
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("a_panic_does_not_unwind_out_of_the_allocator")
            .envs([(IS_CHILD, "1"), ("RUST_BACKTRACE", "0")])
            .output();
        const SIGABRT: i32 = 6;
        assert_eq!(child.unwrap().status.signal(), Some(SIGABRT));
    }
}
