//! Opening a scope on this thread, and carrying the open ones to another.

use std::fmt;

use memprof_runtime::scope::{self as runtime, AllThreads, Context, CpuEvents, Guard, Task};

use super::future::Scoped;
use super::options::InForce;

/// Opens a scope on this thread, until the guard drops.
///
/// The name may be made at run time. The number of distinct names is bounded; those past the bound
/// share one row, and the report says so. Does nothing if [`Allocator`](crate::Allocator) is not
/// installed or is off.
///
/// ```
/// let _guard = memprof::scope("decode");
/// let pixels = vec![0_u8; 640 * 480]; // belongs to "decode"
/// ```
///
/// To cover an `.await`, use [`FutureExt::track_mem`](crate::FutureExt::track_mem).
#[inline]
pub fn scope(name: impl AsRef<str>) -> ScopeGuard {
    ScopeGuard::new(runtime::enter(runtime::named(name.as_ref())))
}

/// Keeps a scope open on this thread. Guards may drop in any order.
///
/// It cannot leave its thread:
///
/// ```compile_fail,E0277
/// let guard = memprof::scope("decode");
/// std::thread::spawn(move || drop(guard));
/// ```
#[must_use = "the scope closes when the guard drops: write `let _guard = ...`"]
pub struct ScopeGuard {
    options: InForce,
    _open: Guard,
}

impl ScopeGuard {
    #[inline]
    fn new(open: Guard) -> Self {
        Self {
            options: InForce::default(),
            _open: open,
        }
    }

    /// Also counts what other threads allocate until the guard drops, as
    /// `#[track_mem(all_threads)]` does. It applies to the innermost scope that is open on this
    /// thread, so call it at once.
    ///
    /// ```
    /// for layer in 0..6 {
    ///     let _guard = memprof::scope(format!("layer {layer}")).all_threads();
    ///     std::thread::spawn(|| vec![0.0_f32; 4096]).join().unwrap();
    /// }
    /// ```
    pub fn all_threads(mut self) -> Self {
        self.options
            .all_threads
            .get_or_insert_with(AllThreads::for_open_scopes);
        self
    }

    /// Also counts this thread's cache misses, TLB misses and page faults until the guard drops, as
    /// `#[track_mem(hardware_counters)]` does. It applies to the innermost scope that is open on
    /// this thread, so call it at once.
    pub fn hardware_counters(mut self) -> Self {
        self.options
            .cpu_events
            .get_or_insert_with(CpuEvents::for_innermost_scope);
        self
    }
}

impl fmt::Debug for ScopeGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeGuard").finish_non_exhaustive()
    }
}

/// Carries the open scopes, measurements and limits into another thread, a task or a rayon job.
///
/// Work under a handle adds to the scopes' figures without counting as another call.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// let (_, usage) = memprof::measure(|| {
///     let handle = memprof::ScopeHandle::current();
///     std::thread::spawn(move || handle.run(|| vec![0_u8; 1 << 20])).join()
/// });
/// assert!(usage.allocated_bytes >= 1 << 20);
/// # }
/// ```
#[derive(Clone)]
pub struct ScopeHandle {
    context: Context,
}

impl ScopeHandle {
    /// A handle to what is open here and now.
    #[must_use]
    pub fn current() -> Self {
        Self {
            context: Context::current(),
        }
    }

    /// Puts this thread in the handle's scopes until the guard drops.
    pub fn enter(&self) -> ScopeGuard {
        ScopeGuard::new(self.context.enter())
    }

    /// Runs `work` in the handle's scopes.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guard = self.enter();
        work()
    }

    /// Puts a future in the handle's scopes, wherever it is polled.
    pub fn wrap<F: Future>(&self, future: F) -> Scoped<F> {
        Scoped::new(future, Task::carried(self.context.clone()))
    }
}

impl fmt::Debug for ScopeHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeHandle").finish_non_exhaustive()
    }
}
