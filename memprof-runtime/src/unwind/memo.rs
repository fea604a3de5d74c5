//! Remembers a thread's busiest stacks whole, so that they need no walk at all.
//!
//! The stack pointer tells most stacks apart, so it picks the slot. Where two stacks share it, the
//! word at which the first one's check failed picks the next slot, and so on: a decision tree laid
//! out in a hash table.

use super::walker::{Check, last_failure, load};
use super::{Registers, Unwinder};
use crate::store::Zeroed;

const SLOT_BITS: u32 = 10;
const CHECKS: usize = 16_384;
/// How many slots one search tries.
const PROBES: usize = 5;
/// One miss in this many is remembered. Busy stacks get in soon, and rare ones cost no copying.
/// It is prime, so that a loop over a few stacks does not always offer the same one.
const MISSES_PER_FILL: u32 = 13;

#[repr(align(64))]
struct Slot<T: 'static> {
    /// Zeros while the slot is empty.
    at: Registers,
    /// All ones if the stack depends on `at.fp`, else zero.
    fp_mask: usize,
    context: usize,
    start: u32,
    end: u32,
    answer: Option<&'static T>,
}

/// The slot where a stack that was not found belongs.
#[derive(Clone, Copy)]
pub(crate) struct Miss(usize);

/// Maps a stack and a context to an answer.
pub(crate) struct Memo<T: 'static> {
    misses: u32,
    used_checks: usize,
    slots: [Slot<T>; 1 << SLOT_BITS],
    checks: [Check; CHECKS],
}

// SAFETY: every field is made of numbers and optional references.
unsafe impl<T> Zeroed for Memo<T> {}

impl<T> Memo<T> {
    /// # Safety
    ///
    /// `at` was taken on this thread, in a function that has not returned.
    #[inline(always)]
    pub(crate) unsafe fn find(&self, at: Registers, context: usize) -> Result<&'static T, Miss> {
        let (mut hash, mut position) = (at.sp ^ at.ip.rotate_left(24) ^ context, 0);
        for _ in 0..PROBES {
            hash = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            position = hash >> (usize::BITS - SLOT_BITS);
            let slot = &self.slots[position];
            let differences =
                (slot.at.sp ^ at.sp) | (slot.at.ip ^ at.ip) | (slot.context ^ context);
            if differences | (slot.at.fp ^ at.fp) & slot.fp_mask != 0 {
                break;
            }
            // SAFETY: `remember` stored a range of `self.checks`.
            let checks = unsafe {
                self.checks
                    .get_unchecked(slot.start as usize..slot.end as usize)
            };
            // SAFETY: the checks were made from the same registers, as just compared.
            let Some(failed) = (unsafe { last_failure(checks) }) else {
                return slot.answer.ok_or(Miss(position));
            };
            // SAFETY: this word was read a moment ago.
            hash = hash.rotate_left(32) ^ unsafe { load(checks[failed].address) };
        }
        Err(Miss(position))
    }

    /// Offers the stack that `unwinder` has just found at `at`, after a miss.
    #[inline]
    pub(crate) fn remember(
        &mut self,
        miss: Miss,
        at: Registers,
        context: usize,
        unwinder: &Unwinder,
        answer: &'static T,
    ) {
        self.misses += 1;
        if self.misses < MISSES_PER_FILL {
            return;
        }
        self.misses = 0;
        let Some((checks, needs_fp)) = unwinder.walker.confirmation() else {
            return;
        };
        if self.used_checks + checks.len() > CHECKS {
            self.clear();
        }
        let start = self.used_checks;
        self.used_checks += checks.len();
        self.checks[start..self.used_checks].copy_from_slice(checks);
        self.slots[miss.0] = Slot {
            at,
            fp_mask: if needs_fp { usize::MAX } else { 0 },
            context,
            start: start as u32,
            end: self.used_checks as u32,
            answer: Some(answer),
        };
    }

    pub(crate) fn clear(&mut self) {
        if self.used_checks > 0 {
            // Writing only to full slots leaves unused pages untouched.
            self.slots
                .iter_mut()
                .filter(|slot| slot.at.sp != 0)
                .for_each(|slot| slot.at.sp = 0);
        }
        (self.used_checks, self.misses) = (0, 0);
    }
}
