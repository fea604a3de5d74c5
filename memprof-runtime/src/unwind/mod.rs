//! From a thread's registers to its call stack.
//!
//! Three tiers, each tried when the one before it fails:
//!
//! 1. [`Memo`]: a stack that was seen before is confirmed by comparing its return addresses, with
//!    loads that do not depend on each other.
//! 2. The walker follows cached unwind rules until it meets a frame of the thread's last stack,
//!    and confirms the rest in the same way.
//! 3. The `backtrace` crate handles frames that no cached rule describes, and other platforms.
//!
//! The first two are for Linux. On macOS a walk along the frame pointers takes their place.

mod code;
mod fallback;
#[cfg(any(frame_pointer_unwinder, all(test, reads_stacks)))]
mod frame_pointers;
#[cfg(tuned_unwinder)]
mod memo;
mod modules;
mod registers;
mod rule;
#[cfg(scans)]
mod stopped;
#[cfg(tuned_unwinder)]
mod tables;
#[cfg(all(test, reads_stacks))]
mod tests;
mod trace;
#[cfg(tuned_unwinder)]
mod walker;

pub(crate) use code::frames;
pub(crate) use fallback::agrees;
#[cfg(tuned_unwinder)]
pub(crate) use memo::{Memo, Miss};
pub(crate) use modules::{in_forked_child, modules, note_first_modules};
pub(crate) use registers::Registers;
pub(crate) use trace::Trace;
#[cfg(scans)]
pub(crate) use {modules::for_scans::*, stopped::Caller, stopped::step};

use crate::store::Zeroed;

/// One thread's means of unwinding, and its last stack.
pub(crate) struct Unwinder {
    pub(crate) trace: Trace,
    #[cfg(tuned_unwinder)]
    pub(crate) walker: walker::Walker,
    /// The ends of the thread's own stack.
    #[cfg(frame_pointer_unwinder)]
    own_stack: (usize, usize),
}

// SAFETY: every field is `Zeroed` or made of numbers.
unsafe impl Zeroed for Unwinder {}

impl Unwinder {
    /// Forgets the last stack, when a new thread takes this over.
    pub(crate) fn reset(&mut self) {
        #[cfg(tuned_unwinder)]
        self.walker.reset();
        #[cfg(frame_pointer_unwinder)]
        {
            let bounds = crate::sys::stack_bounds().unwrap_or(0..0);
            self.own_stack = (bounds.start, bounds.end);
        }
    }

    /// Makes `self.trace` the stack at `from`.
    ///
    /// # Safety
    ///
    /// `from` was taken on this thread, in a function that has not returned.
    #[inline(always)]
    pub(crate) unsafe fn unwind(&mut self, from: Registers) {
        #[cfg(tuned_unwinder)]
        // SAFETY: the caller vouches for `from`.
        if unsafe { self.walker.walk(from, &mut self.trace) } {
            return;
        }
        #[cfg(frame_pointer_unwinder)]
        {
            let (mut found, (low, high)) = (fallback::Found::new(), self.own_stack);
            // SAFETY: a thread's stack is readable from any of its frames up. Where the chain
            // holds something other than a return address, no tables are read for it.
            if unsafe { frame_pointers::each_address(from, low..high, |ip| found.add(ip)) } {
                return found.put_in(&mut self.trace);
            }
        }
        self.unwind_portably(from);
    }

    /// The same through `backtrace` alone.
    pub(crate) fn unwind_portably(&mut self, from: Registers) {
        #[cfg(tuned_unwinder)]
        self.walker.forget();
        fallback::unwind(from, &mut self.trace);
    }
}
