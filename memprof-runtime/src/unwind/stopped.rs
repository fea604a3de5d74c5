//! Walks the copy of another thread's stack.

use super::rule::Step;
use super::{Registers, code, modules};
use crate::data::raw::FrameId;

/// What lies beyond a frame.
pub(crate) enum Caller {
    At(Registers),
    None,
    Unknown,
}

/// The frame at `at`, and its caller. `load` reads a word of the stack. `None` in code that can
/// be unloaded, since the thread has run on.
pub(crate) fn step(
    at: Registers,
    load: impl Fn(usize) -> Option<usize>,
) -> Option<(FrameId, Caller)> {
    let rule = code::cached_rule(at.ip).or_else(|| {
        modules::for_scans::is_permanent(at.ip.wrapping_sub(1)).then_some(())?;
        // SAFETY: the module is never unloaded, which is all that a frame on this stack would show.
        Some(unsafe { code::find_rule(at.ip) }?.0)
    })?;
    let caller = || {
        let base = if rule.is(Step::FromSp) { at.sp } else { at.fp };
        let sp = base
            .checked_add(rule.offset())
            .filter(|&sp| rule.steps() && sp > at.sp)?;
        let fp = match rule.fp_below() {
            0 => at.fp,
            below => load(sp.checked_sub(below)?)?,
        };
        let ip = load(sp.checked_sub(rule.ip_below())?)?;
        Some(Registers { ip, sp, fp })
    };
    let caller = match caller() {
        Some(caller) if caller.ip != 0 => Caller::At(caller),
        // musl's start-up code has no tables, and another thread's stack has no known top.
        None if cfg!(target_env = "musl") && rule.is(Step::Unknown) => Caller::None,
        None if !rule.is(Step::Outermost) => Caller::Unknown,
        _ => Caller::None,
    };
    Some((rule.frame(), caller))
}
