//! Unwinding through the `backtrace` crate: slow, but it knows every platform and kind of frame.

use super::{Registers, Trace, code};
use crate::data::limits::{Limit, STACK_DEPTH};
use crate::data::raw::{FrameId, StackId};

/// Visits the return addresses from the frame of `from` outwards, while `visit` says to go on.
pub(super) fn each_address(from: Registers, mut visit: impl FnMut(usize) -> bool) {
    let mut reached = from.sp == 0;
    // SAFETY: the unwinders that `backtrace` calls are thread-safe, but for 32-bit Windows's,
    // for which `backtrace` takes a lock of its own.
    unsafe {
        backtrace::trace_unsynchronized(|frame| {
            reached |= frame.sp().addr() >= from.sp;
            !reached || frame.ip().is_null() || visit(frame.ip().addr())
        });
    }
}

#[inline(never)]
pub(super) fn unwind(from: Registers, trace: &mut Trace) {
    let mut found = Found::new();
    // SAFETY: these are the return addresses on this stack.
    each_address(from, |ip| unsafe { found.add(ip) });
    found.put_in(trace);
}

/// The frames of a stack that is being unwound, innermost first.
pub(super) struct Found {
    frames: [FrameId; STACK_DEPTH],
    len: usize,
    /// What kept the rest of the stack out.
    cut_by: Option<Limit>,
}

impl Found {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            frames: [FrameId(0); STACK_DEPTH],
            len: 0,
            cut_by: None,
        }
    }

    /// Adds the next caller. Returns whether to go on.
    ///
    /// # Safety
    ///
    /// `ip` is a return address on the calling thread's stack.
    #[inline(always)]
    pub(super) unsafe fn add(&mut self, ip: usize) -> bool {
        // SAFETY: the caller vouches for `ip`.
        let rule = code::cached_rule(ip).or_else(|| Some(unsafe { code::find_rule(ip) }?.0));
        match (rule, self.frames.get_mut(self.len)) {
            (Some(rule), Some(frame)) => {
                *frame = rule.frame();
                self.len += 1;
            }
            (_, None) => self.cut_by = Some(Limit::StackDepth),
            (None, _) => self.cut_by = Some(Limit::BrokenStack),
        }
        self.cut_by.is_none()
    }

    pub(super) fn put_in(&self, trace: &mut Trace) {
        trace.restart(self.cut_by.map_or(StackId::ROOT, |limit| {
            limit.pass();
            StackId::CUT
        }));
        trace.extend(self.frames[..self.len].iter().rev().copied());
    }
}

/// Whether `backtrace` sees the same stack as `frames`, which are given from the innermost out.
///
/// The innermost address is not compared: it is where each unwinder was called from.
pub(crate) fn agrees(from: Registers, frames: impl Iterator<Item = FrameId>) -> bool {
    let mut recorded = frames.map(code::address);
    let (mut depth, mut same) = (0, true);
    each_address(from, |ip| {
        same = recorded
            .next()
            .is_some_and(|address| depth == 0 || address == Some(ip));
        depth += 1;
        same && depth < STACK_DEPTH
    });
    // LLVM's unwinder leaves out a last frame that has no tables, as all of musl's are.
    same && recorded.nth(cfg!(target_env = "musl").into()).is_none()
}
