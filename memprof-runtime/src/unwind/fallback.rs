//! Unwinding through the `backtrace` crate: slow, but it knows every platform and kind of frame.

use super::{Registers, Trace, code};
use crate::limits::{Limit, STACK_DEPTH};
use crate::raw::{FrameId, StackId};

/// Visits the return addresses from the frame of `from` outwards, while `visit` says to go on.
fn each_address(from: Registers, mut visit: impl FnMut(usize) -> bool) {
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
    let mut frames = [FrameId(0); STACK_DEPTH];
    let (mut len, mut root) = (0, StackId::ROOT);
    each_address(from, |ip| {
        // SAFETY: `ip` is a return address on this stack.
        let rule = code::cached_rule(ip).or_else(|| Some(unsafe { code::find_rule(ip) }?.0));
        match (rule, frames.get_mut(len)) {
            (Some(rule), Some(frame)) => {
                *frame = rule.frame();
                len += 1;
                return true;
            }
            (_, None) => Limit::StackDepth.pass(),
            (None, _) => Limit::BrokenStack.pass(),
        }
        root = StackId::CUT;
        false
    });
    trace.restart(root);
    trace.extend(frames[..len].iter().rev().copied());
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
    same && recorded.next().is_none()
}
