//! Walks a stack with cached rules, and reuses what has not changed since the last walk.
//!
//! A walk is a function of the starting registers and of the words that it loads. So each load
//! that mattered is kept as a [`Check`]. If a later walk reaches the same registers and those
//! words are unchanged, it would find the same callers, and can stop. Stale return addresses in
//! a frame of varying size cannot fool it, because the frame pointers that were used are checked
//! too.

use super::registers::code_address;
use super::rule::{Rule, Step};
use super::{Registers, Trace, code};
use crate::data::limits::{Limit, STACK_DEPTH};
use crate::data::raw::StackId;
use crate::store::Zeroed;
use crate::sys;
use std::mem::MaybeUninit;

/// A frame pointer this far from the stack pointer is taken to lead to another stack.
const FAR: usize = 64 << 10;

/// A word on the stack, and what a walk found there.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub(super) address: usize,
    pub(super) value: usize,
}

/// Reads a word of a caller's frame, which Rust's pointer rules know nothing about.
///
/// # Safety
///
/// The word is readable.
#[inline(always)]
pub(super) unsafe fn load(address: usize) -> usize {
    // SAFETY: the caller vouches for the address. Being volatile, the read is neither assumed to
    // stay inside an allocation nor moved ahead of the checks that justify it.
    unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() }
}

/// The position of the last check that fails. They are tried from the last to the first.
///
/// # Safety
///
/// The checks come from a walk that started from the registers that this thread's stack now has.
/// Each address is then read only if a new walk would read it too.
#[inline(always)]
pub(super) unsafe fn last_failure(checks: &[Check]) -> Option<usize> {
    // SAFETY: the caller vouches for the order, and `rposition` stops at the first failure.
    let fails = |check: &Check| unsafe { load(check.address) } != check.value;
    let (rest, groups) = checks.as_rchunks::<4>();
    for (number, group) in groups.iter().enumerate().rev() {
        if let Some(within) = group.iter().rposition(fails) {
            return Some(rest.len() + number * 4 + within);
        }
    }
    rest.iter().rposition(fails)
}

/// A frame of the last stack.
#[derive(Clone, Copy)]
struct Kept {
    at: Registers,
    /// The number of checks that confirm this frame's callers.
    checks: u32,
    /// Whether finding its callers depends on `at.fp`.
    needs_fp: bool,
}

/// A frame of the walk in progress.
#[derive(Clone, Copy)]
struct Walked {
    at: Registers,
    rule: Rule,
}

/// How a walk ended.
enum End {
    /// At a frame of the last stack, of which this many are kept.
    Met(usize),
    /// At a frame that has no caller.
    Outermost,
    /// At a caller that has these registers and is not recorded.
    Before(Registers, StackId),
    /// At a frame whose caller cannot be found.
    Broken,
}

pub(crate) struct Walker {
    /// The thread's own stack. Any other memory is probed before it is read.
    own_stack: (usize, usize),
    /// How many of `kept` a later walk may reuse.
    reusable: usize,
    /// How many of `kept` the checks confirm: all of the last stack, or none.
    confirmable: usize,
    /// The last stack, outermost first.
    kept: [Kept; STACK_DEPTH],
    checks: [Check; 2 * STACK_DEPTH],
    /// The walk in progress, innermost first.
    walked: [MaybeUninit<Walked>; STACK_DEPTH],
}

// SAFETY: every field is made of numbers and `bool`s, or may hold anything.
unsafe impl Zeroed for Walker {}

impl Walker {
    pub(super) fn reset(&mut self) {
        self.own_stack = sys::stack_bounds().map_or((0, 0), |bounds| (bounds.start, bounds.end));
        self.forget();
    }

    pub(super) fn forget(&mut self) {
        (self.reusable, self.confirmable) = (0, 0);
    }

    /// The checks that confirm the last stack, and whether it depends on the frame pointer.
    pub(super) fn confirmation(&self) -> Option<(&[Check], bool)> {
        let innermost = self.kept.get(self.confirmable.checked_sub(1)?)?;
        Some((
            &self.checks[..innermost.checks as usize],
            innermost.needs_fp,
        ))
    }

    /// Makes `trace` the stack at `at`. Returns false if only `backtrace` can find it.
    ///
    /// # Safety
    ///
    /// `at` was taken on this thread, in a function that has not returned.
    #[inline(always)]
    pub(super) unsafe fn walk(&mut self, mut at: Registers, trace: &mut Trace) -> bool {
        let mut candidates = self.reusable;
        let (mut count, mut permanent) = (0, true);
        // Memory from the stack pointer up to here is known to be readable.
        let mut readable_end = self.readable_end(at.sp);
        let end = loop {
            while candidates > 0 && self.kept[candidates - 1].at.sp < at.sp {
                candidates -= 1;
            }
            if let Some(kept) = self.kept.get(candidates.wrapping_sub(1))
                && kept.at.sp == at.sp
                && kept.at.ip == at.ip
                && (!kept.needs_fp || kept.at.fp == at.fp)
                && candidates + count <= STACK_DEPTH
            {
                // SAFETY: the checks were made from the same registers, as just compared.
                let Some(failed) = (unsafe { last_failure(&self.checks[..kept.checks as usize]) })
                else {
                    break End::Met(candidates);
                };
                // Every frame that relies on that check would fail in the same way.
                while candidates > 0 && self.kept[candidates - 1].checks as usize > failed {
                    candidates -= 1;
                }
            }
            if count == STACK_DEPTH {
                Limit::StackDepth.pass();
                break End::Before(at, StackId::CUT);
            }
            let ip = code_address(at.ip);
            let rule = match code::cached_rule(ip) {
                Some(rule) => rule,
                // SAFETY: the address was found on this stack.
                None => match unsafe { code::find_rule(ip) } {
                    Some((rule, for_good)) => {
                        permanent &= for_good;
                        rule
                    }
                    None => break End::Broken,
                },
            };
            self.walked[count].write(Walked { at, rule });
            count += 1;

            if !rule.steps() {
                match rule {
                    _ if rule.is(Step::Outermost) => break End::Outermost,
                    _ if rule.is(Step::Complex) => return false,
                    _ => break End::Broken,
                }
            }
            let base = if rule.is(Step::FromSp) { at.sp } else { at.fp };
            let sp = base.wrapping_add(rule.offset());
            if base < at.sp || sp > readable_end || sp < base || !sp.is_multiple_of(8) {
                // A frame pointer that leads far away may be stale, and its target unmapped later.
                permanent &= base.wrapping_sub(at.sp) < FAR;
                match self.probe(sp, rule) {
                    Some(end) => readable_end = end,
                    None => break End::Broken,
                }
            }
            // SAFETY: both words lie between `base` and `sp`, which is readable as just checked.
            unsafe {
                at.ip = load(sp - rule.ip_below());
                if rule.fp_below() != 0 {
                    at.fp = load(sp - rule.fp_below());
                }
            }
            at.sp = sp;
            if code_address(at.ip) == 0 {
                break End::Before(at, StackId::ROOT);
            }
        };
        self.keep(count, end, permanent, trace);
        true
    }

    #[inline(always)]
    fn readable_end(&self, sp: usize) -> usize {
        let (low, high) = self.own_stack;
        if (low..high).contains(&sp) { high } else { sp }
    }

    /// Asks the kernel about the saved words below `sp`, for a coroutine's stack or a jump between
    /// stacks. Returns how far memory is readable from `sp` up.
    #[cold]
    fn probe(&self, sp: usize, rule: Rule) -> Option<usize> {
        const SMALLEST_PAGE: usize = 4096;
        let readable = sp.is_multiple_of(8)
            && sys::is_readable(sp.checked_sub(8)?)
            && (rule.ip_below() == 8 || sys::is_readable(sp.checked_sub(rule.ip_below())?))
            && (rule.fp_below() == 0 || sys::is_readable(sp.checked_sub(rule.fp_below())?));
        readable.then(|| {
            self.readable_end(sp)
                .max(sp.next_multiple_of(SMALLEST_PAGE))
        })
    }

    /// Makes the `count` walked frames, below whatever was reused, the last stack.
    #[inline(always)]
    fn keep(&mut self, count: usize, end: End, permanent: bool, trace: &mut Trace) {
        let unrecorded = |at| Kept {
            at,
            checks: 0,
            needs_fp: false,
        };
        let (mut len, mut caller, whole) = match end {
            End::Met(len) => {
                trace.truncate(len);
                (len, Some(self.kept[len - 1]), true)
            }
            End::Outermost => {
                trace.restart(StackId::ROOT);
                (0, None, true)
            }
            End::Before(at, root) => {
                trace.restart(root);
                (0, Some(unrecorded(at)), root == StackId::ROOT)
            }
            End::Broken => {
                Limit::BrokenStack.pass();
                trace.restart(StackId::CUT);
                (0, None, false)
            }
        };
        // SAFETY: the walk wrote the first `count` frames.
        let walked = unsafe { self.walked[..count].assume_init_ref() };
        for &Walked { at, rule } in walked.iter().rev() {
            let mut kept = unrecorded(at);
            if let Some(caller) = caller {
                let mut checks = caller.checks as usize;
                let restores_fp = rule.fp_below() != 0;
                if restores_fp && caller.needs_fp {
                    let address = caller.at.sp - rule.fp_below();
                    self.checks[checks] = Check {
                        address,
                        value: caller.at.fp,
                    };
                    checks += 1;
                }
                self.checks[checks] = Check {
                    address: caller.at.sp - rule.ip_below(),
                    value: caller.at.ip,
                };
                kept.checks = checks as u32 + 1;
                kept.needs_fp = rule.is(Step::FromFp) || (caller.needs_fp && !restores_fp);
            }
            self.kept[len] = kept;
            (caller, len) = (Some(kept), len + 1);
        }
        trace.extend(walked.iter().rev().map(|frame| frame.rule.frame()));
        self.reusable = if whole && permanent { len } else { 0 };
        self.confirmable = if permanent && !matches!(end, End::Broken) {
            len
        } else {
            0
        };
    }
}
