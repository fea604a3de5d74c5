//! Tags by address, for the few blocks that need one and have no trailer.
//!
//! Every free of `sampled` and `counters` has to ask, so a filter answers first, without a lock:
//! one byte for each 16 of address, wrapped around, that counts the entries there.

use crate::data::limits::Limit;
use crate::ledger::Tag;
use crate::store::{Atomics, Counter, Lock, Slots, Zeroed};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

const FILTER_LEN: usize = 1 << 20;
const PARTS: usize = 64;

/// A count that reaches the top stays there. Each is written under the lock of one part.
static FILTER: [AtomicU8; FILTER_LEN] = [const { AtomicU8::new(0) }; FILTER_LEN];
static TABLE: [Part; PARTS] = [const {
    Part {
        len: Lock::new(0),
        slots: Slots::new(),
    }
}; PARTS];

/// An empty slot has the address zero.
struct Slot {
    address: Counter,
    tag: Counter,
}

// SAFETY: both fields are `Zeroed`.
unsafe impl Zeroed for Slot {}
// SAFETY: both fields are atomic numbers.
unsafe impl Atomics for Slot {}

#[repr(align(64))]
struct Part {
    /// Protects the slots, and holds the number in use.
    len: Lock<usize>,
    slots: Slots<Slot>,
}

#[inline(always)]
fn filter_position(address: usize) -> usize {
    (address >> 4) % FILTER_LEN
}

fn scatter(value: u64) -> usize {
    (value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
}

fn part_of(address: usize) -> &'static Part {
    &TABLE[(scatter(filter_position(address) as u64) >> 26) % PARTS]
}

fn adjust_filter(address: usize, change: i8) {
    let count = &FILTER[filter_position(address)];
    if count.load(Relaxed) != u8::MAX {
        count.store(count.load(Relaxed).saturating_add_signed(change), Relaxed);
    }
}

/// The slot that has `address`, or the empty one where it belongs.
fn search(slots: &[Slot], address: u64) -> usize {
    let mut position = scatter(address) & (slots.len() - 1);
    while ![0, address].contains(&slots[position].address.get()) {
        position = (position + 1) & (slots.len() - 1);
    }
    position
}

fn fill(slot: &Slot, address: u64, tag: u64) {
    slot.tag.set(tag);
    slot.address.set(address);
}

/// False if `address` is certainly not in the table.
#[inline(always)]
pub(super) fn may_hold(address: usize) -> bool {
    FILTER[filter_position(address)].load(Relaxed) != 0
}

pub(super) fn insert(address: usize, tag: Tag) {
    let part = part_of(address);
    let mut len = part.len.lock();
    let slots = part
        .slots
        .get()
        .filter(|slots| *len < slots.len() / 2)
        .or_else(|| {
            part.slots.grow(|old, new| {
                for slot in old.iter().filter(|slot| slot.address.get() != 0) {
                    let address = slot.address.get();
                    fill(&new[search(new, address)], address, slot.tag.get());
                }
            })
        });
    let Some(slots) = slots else {
        return Limit::Lost.pass();
    };
    let slot = &slots[search(slots, address as u64)];
    if slot.address.get() == 0 {
        *len += 1;
        adjust_filter(address, 1);
    }
    fill(slot, address as u64, tag.0.into());
}

/// Takes the tag of `address` out. A block that is not in the table is plain.
#[inline(never)]
pub(super) fn remove(address: usize) -> Tag {
    let part = part_of(address);
    let mut len = part.len.lock();
    let Some(slots) = part.slots.get() else {
        return Tag::PLAIN;
    };
    let mut hole = search(slots, address as u64);
    if slots[hole].address.get() == 0 {
        return Tag::PLAIN;
    }
    let (tag, mask) = (Tag(slots[hole].tag.get() as u32), slots.len() - 1);
    // Later entries of the run move up, unless that would put one before its home.
    let mut next = (hole + 1) & mask;
    while let moved @ 1.. = slots[next].address.get() {
        if next.wrapping_sub(scatter(moved)) & mask >= next.wrapping_sub(hole) & mask {
            fill(&slots[hole], moved, slots[next].tag.get());
            hole = next;
        }
        next = (next + 1) & mask;
    }
    slots[hole].address.set(0);
    *len = len.saturating_sub(1);
    adjust_filter(address, -1);
    tag
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    #[test]
    fn it_agrees_with_a_hash_map() {
        let (mut random, mut model) = (fastrand::Rng::with_seed(1), HashMap::new());
        for number in 3..300_000 {
            // Page-aligned addresses crowd the filter, the others fill the table.
            let address = random.usize(1..40_000) << random.choice([4, 16]).unwrap();
            assert!(may_hold(address) || !model.contains_key(&address));
            assert_eq!(
                remove(address),
                model.remove(&address).unwrap_or(Tag::PLAIN)
            );
            if random.bool() {
                insert(address, Tag(number));
                model.insert(address, Tag(number));
            }
        }
    }
}
