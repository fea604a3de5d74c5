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
use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

/// A frame pointer this far from the stack pointer is taken to lead to another stack.
const FAR: usize = 64 << 10;
/// Checks are made this many to a turn of the loop. The outermost is repeated to fill the last turn.
const GROUP: usize = 4;
const REPEATS: usize = GROUP - 1;
/// How many stack pointers, 16 bytes apart, have a position of their own.
const POSITIONS: usize = 2048;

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

/// The position of the last check that fails. They are tried from the last to the first, and up to
/// [`REPEATS`] at the start are left out.
///
/// # Safety
///
/// The checks come from a walk that started from the registers that this thread's stack now has.
/// Each address is then read only if a new walk would read it too.
#[inline(always)]
unsafe fn last_failure(mut checks: &[Check]) -> Option<usize> {
    // SAFETY: the caller vouches for the order, and `rposition` stops at the first failure.
    let fails = |check: &Check| unsafe { load(check.address) } != check.value;
    while let Some((rest, group)) = checks.split_last_chunk::<GROUP>() {
        if let Some(within) = group.iter().rposition(fails) {
            return Some(rest.len() + within);
        }
        checks = rest;
    }
    None
}

/// A frame of the last stack.
#[derive(Clone, Copy)]
struct Kept {
    at: Registers,
    /// Where the checks that confirm this frame's callers end.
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
#[derive(Clone, Copy)]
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
    /// The part of it where a frame without tables has no caller.
    start_up: (usize, usize),
    /// How many of `kept` a later walk may reuse.
    reusable: usize,
    /// How many of `kept` the checks confirm: all of the last stack, or none.
    confirmable: usize,
    /// The last stack, outermost first.
    kept: [Kept; STACK_DEPTH],
    /// By stack pointer, where in `kept` a frame was last put. PERF: a search of `kept` would take
    /// a number of steps that the processor cannot predict.
    positions: [u16; POSITIONS],
    checks: [Check; REPEATS + 2 * STACK_DEPTH],
    /// Whether all that the walk in progress has relied on will stay as it is.
    is_permanent: bool,
    /// The walk in progress, innermost first.
    walked: [MaybeUninit<Walked>; STACK_DEPTH],
}

// SAFETY: every field is made of numbers and `bool`s, or may hold anything.
unsafe impl Zeroed for Walker {}

impl Walker {
    pub(super) fn reset(&mut self) {
        let stack = sys::stack_bounds().unwrap_or(0..0);
        let start_up = sys::start_up_frames(stack.clone());
        (self.own_stack, self.start_up) =
            ((stack.start, stack.end), (start_up.start, start_up.end));
        self.forget();
    }

    pub(super) fn forget(&mut self) {
        (self.reusable, self.confirmable) = (0, 0);
    }

    /// The checks that confirm the last stack, and whether it depends on the frame pointer.
    pub(super) fn confirmation(&self) -> Option<(&[Check], bool)> {
        let innermost = self.kept.get(self.confirmable.checked_sub(1)?)?;
        Some((
            &self.checks[REPEATS..innermost.checks as usize],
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
        let rules = code::cached_rules();
        let (mut count, mut most_checks) = (0, u32::MAX);
        self.is_permanent = true;
        // Memory from the stack pointer up to here is known to be readable.
        let mut readable_end = self.readable_end(at.sp);
        let end = loop {
            let position = usize::from(self.positions[at.sp / 16 % POSITIONS]) % STACK_DEPTH;
            let kept = &self.kept[position];
            if (kept.at.sp ^ at.sp) | (kept.at.ip ^ at.ip) == 0
                && position < self.reusable
                && kept.checks <= most_checks
                && !(kept.needs_fp & (kept.at.fp != at.fp))
                && position + count < STACK_DEPTH
            {
                // SAFETY: the checks were made from the same registers, as just compared.
                match unsafe { last_failure(&self.checks[..kept.checks as usize]) } {
                    None => break End::Met(position + 1),
                    // Every frame that relies on that check would fail in the same way.
                    Some(failed) => most_checks = failed as u32,
                }
            }
            let ip = code_address(at.ip);
            // SAFETY: the address was found on this stack.
            let rule = rules(ip).or_else(|| unsafe { self.find_rule(ip) });
            let (Some(walked), Some(rule)) = (self.walked.get_mut(count), rule) else {
                break match count {
                    STACK_DEPTH => End::Before(at, StackId::CUT),
                    _ => End::Broken,
                };
            };
            walked.write(Walked { at, rule });
            count += 1;

            if !rule.steps() {
                match rule {
                    _ if rule.is(Step::Outermost) => break End::Outermost,
                    _ if rule.is(Step::Complex) => return false,
                    _ if (self.start_up.0..self.start_up.1).contains(&at.sp) => {
                        break End::Outermost;
                    }
                    _ => break End::Broken,
                }
            }
            let base = select_unpredictable(rule.is(Step::FromSp), at.sp, at.fp);
            let sp = base.wrapping_add(rule.offset());
            if base < at.sp || sp > readable_end || sp < base || !sp.is_multiple_of(8) {
                // A frame pointer that leads far away may be stale, and its target unmapped later.
                self.is_permanent &= base.wrapping_sub(at.sp) < FAR;
                match self.probe(sp, rule) {
                    Some(end) => readable_end = end,
                    None => break End::Broken,
                }
            }
            // SAFETY: both words lie between `base` and `sp`, which is readable as just checked.
            let (ip, saved_fp) = unsafe {
                let fp_below =
                    select_unpredictable(rule.saves_fp(), rule.fp_below(), rule.ip_below());
                (load(sp - rule.ip_below()), load(sp - fp_below))
            };
            let fp = select_unpredictable(rule.saves_fp(), saved_fp, at.fp);
            at = Registers { ip, sp, fp };
            if code_address(at.ip) == 0 {
                break End::Before(at, StackId::ROOT);
            }
        };
        match end {
            End::Met(len) => {
                trace.set_depth(len);
                let len = self.keep(len, self.kept[len - 1], count, trace);
                self.reusable = if self.is_permanent { len } else { 0 };
                self.confirmable = self.reusable;
            }
            end => self.keep_anew(count, end, trace),
        }
        true
    }

    /// # Safety
    ///
    /// `ip` is a return address on the calling thread's stack.
    #[cold]
    unsafe fn find_rule(&mut self, ip: usize) -> Option<Rule> {
        // SAFETY: the caller vouches for `ip`.
        let (rule, for_good) = unsafe { code::find_rule(ip) }?;
        self.is_permanent &= for_good;
        Some(rule)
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

    /// Makes the `count` walked frames the last stack, when nothing of the one before was reused.
    #[inline(never)]
    fn keep_anew(&mut self, count: usize, end: End, trace: &mut Trace) {
        let outermost = |at| Kept {
            at,
            checks: REPEATS as u32,
            needs_fp: false,
        };
        let root = match end {
            End::Before(_, StackId::CUT) => {
                Limit::StackDepth.pass();
                StackId::CUT
            }
            End::Broken => {
                Limit::BrokenStack.pass();
                StackId::CUT
            }
            _ => StackId::ROOT,
        };
        trace.restart(root);
        let len = match (end, count.checked_sub(1)) {
            (End::Before(at, _), _) => self.keep(0, outermost(at), count, trace),
            (_, Some(inner)) => {
                // SAFETY: the walk wrote the first `count` frames.
                let Walked { at, rule } = unsafe { self.walked[inner].assume_init() };
                (self.kept[0], self.positions[at.sp / 16 % POSITIONS]) = (outermost(at), 0);
                trace.extend([rule.frame()].into_iter());
                self.keep(1, outermost(at), inner, trace)
            }
            (_, None) => 0,
        };
        let is_sound = self.is_permanent && !matches!(end, End::Broken);
        self.confirmable = if is_sound { len } else { 0 };
        self.reusable = if root == StackId::ROOT {
            self.confirmable
        } else {
            0
        };
    }

    /// Puts the first `count` walked frames below the `len` that are kept, of which `caller` is the
    /// innermost. Returns how many are kept then.
    #[inline(always)]
    fn keep(&mut self, mut len: usize, mut caller: Kept, count: usize, trace: &mut Trace) -> usize {
        let begins_checks = caller.checks as usize == REPEATS;
        // SAFETY: the walk wrote at least the first `count` frames.
        let walked = unsafe { self.walked[..count].assume_init_ref() };
        let mut hash = trace.hash();
        for &Walked { at, rule } in walked.iter().rev() {
            let check = |below: usize, value| Check {
                address: caller.at.sp.wrapping_sub(below),
                value,
            };
            // PERF: the first is overwritten unless it is needed, which takes no branch.
            let mut end = caller.checks as usize;
            self.checks[end] = check(rule.fp_below(), caller.at.fp);
            end += usize::from(rule.saves_fp() & caller.needs_fp);
            self.checks[end] = check(rule.ip_below(), caller.at.ip);
            caller = Kept {
                at,
                checks: end as u32 + 1,
                needs_fp: rule.is(Step::FromFp) | (caller.needs_fp & !rule.saves_fp()),
            };
            self.kept[len % STACK_DEPTH] = caller;
            self.positions[at.sp / 16 % POSITIONS] = len as u16;
            hash = trace.put(len, hash, rule.frame());
            len += 1;
        }
        trace.set_depth(len);
        if begins_checks {
            let outermost = self.checks[REPEATS];
            self.checks[..REPEATS].fill(outermost);
        }
        len
    }
}
