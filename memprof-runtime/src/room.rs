//! Keeps memprof's deep recursions off a thread that has little stack.

/// Runs `work` as memprof's own code: here if the stack has room, and otherwise on a thread of its
/// own. Reading debug info, and packing a file in a debug build, take hundreds of KiB.
pub fn with_room<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    #[cfg(reads_stacks)]
    if !has_room() {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
        let (mut work, mut result) = (Some(work), None);
        let mut run = || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
        if !crate::os::OwnThread::run(&mut run) {
            crate::internal(run);
        }
        let result = result.expect("the work ran on one thread or the other");
        return result.unwrap_or_else(|panic| resume_unwind(panic));
    }
    crate::internal(work)
}

/// The size of a coroutine's stack is not known, so it has none.
#[cfg(reads_stacks)]
fn has_room() -> bool {
    const ENOUGH_BYTES: usize = 1 << 20;
    let marker = 0_u8;
    let here = (&raw const marker).addr();
    let bounds = crate::os::stack_bounds().filter(|bounds| bounds.contains(&here));
    bounds.is_some_and(|bounds| here - bounds.start >= ENOUGH_BYTES)
}
