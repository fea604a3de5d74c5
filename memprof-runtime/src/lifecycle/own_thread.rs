//! Threads of memprof's own, and a large stack for its deep recursions.

use crate::record::thread::{internal, run_own_thread};
use crate::sys;

/// A thread of memprof's own.
pub struct OwnThread(sys::Thread);

impl OwnThread {
    /// Starts `work`. On Linux it waits a little for the thread to begin: until then glibc is still
    /// making system calls for it, and aborts if the program's new sandbox refuses one.
    pub fn spawn(work: fn()) -> Option<Self> {
        #[cfg(unix)]
        {
            use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
            static BEGUN: AtomicU32 = AtomicU32::new(0);

            extern "C" fn entry(work: *mut std::ffi::c_void) -> *mut std::ffi::c_void {
                // SAFETY: the argument is the function pointer passed below.
                let work = unsafe { std::mem::transmute::<*mut std::ffi::c_void, fn()>(work) };
                run_own_thread(|| {
                    // An allocator prepares for a thread at its first block, and jemalloc crashes
                    // if the program has used up the memory by then.
                    _ = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(1);
                    BEGUN.fetch_add(1, SeqCst);
                    sys::wake(&BEGUN);
                    work();
                });
                std::ptr::null_mut()
            }
            let before = BEGUN.load(SeqCst);
            // SAFETY: a function pointer stays valid.
            let thread = unsafe { sys::Thread::start(entry, work as *mut _) }?;
            if cfg!(target_os = "linux") {
                sys::wait(&BEGUN, before, std::time::Duration::from_secs(1));
            }
            Some(Self(thread))
        }
        #[cfg(not(unix))]
        sys::Thread::start(move || run_own_thread(work)).map(Self)
    }

    /// Waits for the thread to end.
    pub fn join(self) {
        self.0.join();
    }
}

/// Runs `work` as memprof's own code: here if the stack has room, and otherwise on a thread of its
/// own. Reading debug info, and packing a file in a debug build, take hundreds of KiB.
pub fn with_large_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    #[cfg(reads_stacks)]
    if !has_room() {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
        let (mut work, mut result) = (Some(work), None);
        let mut run = || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
        if !run_and_join(&mut run) {
            internal(run);
        }
        let result = result.expect("the work ran on one thread or the other");
        return result.unwrap_or_else(|panic| resume_unwind(panic));
    }
    internal(work)
}

/// False if no thread could start.
#[cfg(reads_stacks)]
fn run_and_join(mut work: &mut (dyn FnMut() + Send)) -> bool {
    extern "C" fn entry(work: *mut std::ffi::c_void) -> *mut std::ffi::c_void {
        // SAFETY: the argument is the reference below, which nothing else uses until the join.
        run_own_thread(unsafe { &mut *work.cast::<&mut (dyn FnMut() + Send)>() });
        std::ptr::null_mut()
    }
    // SAFETY: the thread is joined while `work` is still borrowed.
    let thread = unsafe { sys::Thread::start(entry, (&raw mut work).cast()) };
    thread.map(sys::Thread::join).is_some()
}

/// The size of a coroutine's stack is not known, so it has none.
#[cfg(reads_stacks)]
fn has_room() -> bool {
    const ENOUGH_BYTES: usize = 1 << 20;
    let marker = 0_u8;
    let here = (&raw const marker).addr();
    let bounds = sys::stack_bounds().filter(|bounds| bounds.contains(&here));
    bounds.is_some_and(|bounds| here - bounds.start >= ENOUGH_BYTES)
}
