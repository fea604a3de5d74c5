//! Remembers a thread's busiest stacks whole, so that they need no walk at all.
//!
//! The stack pointer and the first return address tell most stacks apart, so they pick the slot.
//! Where two stacks share both, the word at which the first one's check failed picks the next
//! slot, and so on: a decision tree laid out in a hash table.

use super::walker::{Check, load};
use super::{Registers, Unwinder};
use crate::store::{Pages, Zeroed};

/// A memo has no slots at first. It gets the most if it may, and otherwise the fewest for a start.
const MOST_SLOTS: usize = 2048;
const FEWEST_SLOTS: usize = 64;
const GROUPS_PER_SLOT: usize = 4;
/// How many slots one search tries.
const PROBES: usize = 6;
/// One miss in this many is remembered. Busy stacks get in soon, and rare ones cost no copying.
/// It is prime, so that a loop over a few stacks does not always offer the same one.
const MISSES_PER_FILL: u32 = 29;
/// How many functions that start a search are known at once.
const STARTS: usize = 64;

/// PERF: checks are made four to a turn of the loop, which is bound by its loads. So one load gives
/// the four places, as words above the stack pointer. The last check of a stack fills up its group.
#[derive(Clone, Copy)]
struct Group {
    places: u64,
    values: [usize; 4],
}

#[repr(align(64))]
struct Slot<T: 'static> {
    /// Zeros while the slot is empty.
    at: Registers,
    /// All ones if the stack depends on `at.fp`, else zero.
    fp_mask: usize,
    context: usize,
    /// Where in `groups` the stack's checks are, innermost first, in bytes.
    first: usize,
    end: usize,
    answer: Option<&'static T>,
}

/// The slot where a stack that was not found belongs.
#[derive(Clone, Copy)]
pub(crate) struct Miss(usize);

/// Maps a stack and a context to an answer.
pub(crate) struct Memo<T: 'static> {
    misses: u32,
    used_groups: usize,
    /// For a place where searches start, how far above the stack pointer its return address is.
    starts: [(usize, usize); STARTS],
    slots: Pages<Slot<T>>,
    groups: Pages<Group>,
}

// SAFETY: every field is made of numbers and optional references.
unsafe impl<T> Zeroed for Slot<T> {}
// SAFETY: it is made of numbers.
unsafe impl Zeroed for Group {}

impl<T> Memo<T> {
    pub(crate) fn new() -> Self {
        Self {
            misses: 0,
            used_groups: 0,
            starts: [(0, 0); STARTS],
            slots: Pages::empty(),
            groups: Pages::empty(),
        }
    }

    #[inline(always)]
    fn start_of(ip: usize) -> usize {
        (ip ^ ip >> 6) % STARTS
    }

    /// # Safety
    ///
    /// `at` was taken on this thread, in a function that has not returned.
    #[inline(always)]
    pub(crate) unsafe fn find(&self, at: Registers, context: usize) -> Result<&'static T, Miss> {
        let (ip, offset) = self.starts[Self::start_of(at.ip)];
        // SAFETY: the word is at the top of the frame that `at` is of, or is its return address.
        let mut word = unsafe { load(at.sp + if ip == at.ip { offset } else { 0 }) };
        let (mut hash, mut probes_left) = (at.sp.rotate_left(24) ^ at.ip ^ context, PROBES);
        'probe: loop {
            hash = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let position =
                hash >> (usize::BITS - MOST_SLOTS.ilog2()) & self.slots.len().wrapping_sub(1);
            let slot = self.slots.get(position).ok_or(Miss(0))?;
            if slot.at.sp != at.sp
                || slot.at.ip != at.ip
                || slot.context != context
                || (slot.at.fp ^ at.fp) & slot.fp_mask != 0
            {
                return Err(Miss(position));
            }
            let [mut group, end] =
                [slot.first, slot.end].map(|at| self.groups.as_ptr().wrapping_byte_add(at));
            while group != end {
                // SAFETY: a slot in use has a range of `self.groups`.
                let Group { places, values } = unsafe { &*group };
                for (number, &value) in values.iter().enumerate() {
                    let place = usize::from((places >> (16 * number)) as u16);
                    // SAFETY: the checks were made from the same registers, as just compared, and
                    // all before this one held. So a walk would read this word too.
                    word = unsafe { load(at.sp + place * size_of::<usize>()) };
                    if word != value {
                        probes_left -= 1;
                        if probes_left == 0 {
                            return Err(Miss(position));
                        }
                        hash = hash.rotate_left(32);
                        continue 'probe;
                    }
                }
                group = group.wrapping_add(1);
            }
            return slot.answer.ok_or(Miss(position));
        }
    }

    /// Counts a miss, and says whether to remember it. `may_spend` is asked for the bytes of a
    /// larger memo, and told the misses since it was last asked.
    #[inline]
    pub(crate) fn is_due(&mut self, may_spend: impl FnMut(usize, u64) -> bool) -> bool {
        self.misses += 1;
        self.misses >= MISSES_PER_FILL && (self.slots.len() == MOST_SLOTS || self.stays(may_spend))
    }

    /// Grows if it may. Returns whether it has slots, and they are the same as before.
    #[cold]
    fn stays(&mut self, mut may_spend: impl FnMut(usize, u64) -> bool) -> bool {
        let (len, misses) = (self.slots.len(), std::mem::take(&mut self.misses).into());
        let bytes_per_slot = size_of::<Slot<T>>() + GROUPS_PER_SLOT * size_of::<Group>();
        let granted = [MOST_SLOTS, FEWEST_SLOTS]
            .into_iter()
            .find(|&slots| slots > len && may_spend((slots - len) * bytes_per_slot, misses));
        let larger = |slots| Pages::new(slots).zip(Pages::new(slots * GROUPS_PER_SLOT));
        let Some(larger) = granted.and_then(larger) else {
            return len > 0;
        };
        ((self.slots, self.groups), self.used_groups) = (larger, 0);
        false
    }

    /// Remembers the stack that `unwinder` has just found at `at`, after `miss`.
    #[inline(never)]
    pub(crate) fn remember(
        &mut self,
        miss: Miss,
        at: Registers,
        context: usize,
        unwinder: &Unwinder,
        answer: &'static T,
    ) {
        // The checks come outermost first.
        let Some((checks @ [.., innermost], needs_fp)) = unwinder.walker.confirmation() else {
            return;
        };
        self.misses = 0;
        let start = &mut self.starts[Self::start_of(at.ip)];
        if start.0 != at.ip {
            // The miss was found without it, so it is the wrong slot.
            return *start = (at.ip, innermost.address.saturating_sub(at.sp));
        }
        // A check is at a whole word, since stack pointers are.
        let place = |check: &Check| {
            u16::try_from(check.address.checked_sub(at.sp)? / size_of::<usize>()).ok()
        };
        if !checks.iter().all(|check| place(check).is_some()) {
            return;
        }
        let count = checks.len().div_ceil(4);
        if count > self.groups.len() {
            return;
        } else if self.used_groups + count > self.groups.len() {
            self.clear();
        }
        let [first, end] = [0, count].map(|more| (self.used_groups + more) * size_of::<Group>());
        let mut inwards_out = checks.iter().rev().copied();
        for group in &mut self.groups[self.used_groups..][..count] {
            let four: [_; 4] = std::array::from_fn(|_| inwards_out.next().unwrap_or(checks[0]));
            let add = |places: u64, check| places << 16 | u64::from(place(check).unwrap_or(0));
            group.places = four.iter().rev().fold(0, add);
            group.values = four.map(|check| check.value);
        }
        self.used_groups += count;
        let fp_mask = if needs_fp { usize::MAX } else { 0 };
        self.slots[miss.0] = Slot {
            at,
            fp_mask,
            context,
            first,
            end,
            answer: Some(answer),
        };
    }

    pub(crate) fn clear(&mut self) {
        if self.used_groups > 0 {
            // Writing only to full slots leaves unused pages untouched.
            self.slots
                .iter_mut()
                .filter(|slot| slot.at.sp != 0)
                .for_each(|slot| slot.at.sp = 0);
        }
        (self.used_groups, self.misses) = (0, 0);
    }
}
