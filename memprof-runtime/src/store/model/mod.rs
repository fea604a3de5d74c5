//! Lets loom try the interleavings of the real store and ledger. `.ci/stress` runs the models.
//!
//! Their atomics live in zeroed pages and in statics, where loom's cannot. So each one here keeps
//! only its first value, and its address picks a loom atomic that holds the change since then.
//! Every execution gets new ones, and so starts from fresh statics.

pub(crate) mod atomic;
mod tests;

use loom::sync::atomic::{AtomicU64, Ordering::Relaxed};
use loom::thread::JoinHandle;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::rc::Rc;

/// How many atomics one execution may use. They are made before any thread starts, since loom
/// takes making one for a write that every use must be ordered after.
const ATOMICS: usize = 320;

#[derive(Default)]
struct Execution {
    unused: Vec<Rc<AtomicU64>>,
    by_address: BTreeMap<usize, Rc<AtomicU64>>,
    mappings: Vec<(NonNull<u8>, usize)>,
}

thread_local! {
    // loom's threads take turns on one real thread, so they share this.
    static EXECUTION: RefCell<Execution> = RefCell::default();
}

/// Runs `model` in every interleaving with up to `preemptions` forced switches of thread.
pub(crate) fn check(preemptions: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 10_000;
    builder.check(move || {
        EXECUTION.set(Execution {
            unused: (0..ATOMICS).map(|_| AtomicU64::new(0).into()).collect(),
            ..Execution::default()
        });
        spawn(model).join().unwrap();
        for (start, bytes) in EXECUTION.take().mappings {
            // SAFETY: the model's threads have ended, and it keeps nothing for the next execution.
            unsafe { libc::munmap(start.as_ptr().cast(), bytes) };
        }
    });
}

/// The stacks that loom gives by default are too small for a sort or a panic.
pub(crate) fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let builder = loom::thread::Builder::new().stack_size(1 << 16);
    builder.spawn(work).unwrap()
}

fn atomic_at(address: usize) -> Rc<AtomicU64> {
    EXECUTION.with_borrow_mut(|execution| {
        let unused = || execution.unused.pop().expect("ATOMICS is large enough");
        let entry = execution.by_address.entry(address);
        entry.or_insert_with(unused).clone()
    })
}

/// Maps pages until the execution ends.
pub(super) fn map(bytes: usize) -> Option<NonNull<u8>> {
    let start = crate::sys::map(bytes)?;
    EXECUTION.with_borrow_mut(|execution| execution.mappings.push((start, bytes)));
    Some(start)
}

/// Turns the atomics of a range to zeros, one at a time.
///
/// # Safety
///
/// None is needed here. The function that this stands in for has conditions.
pub(super) unsafe fn discard(start: *const u8, bytes: usize) {
    let atomics: Vec<_> = EXECUTION.with_borrow(|execution| {
        let inside = execution
            .by_address
            .range(start.addr()..start.addr() + bytes);
        inside.map(|(_, atomic)| atomic.clone()).collect()
    });
    atomics.iter().for_each(|atomic| atomic.store(0, Relaxed));
}
