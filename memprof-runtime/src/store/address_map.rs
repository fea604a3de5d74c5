//! A map from addresses to numbers, which any thread can change.

use super::{Atomics, Counter, Lock, Slots, Zeroed};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

const PARTS: usize = 64;

/// An empty slot has the address zero.
struct Slot {
    address: Counter,
    value: Counter,
}

// SAFETY: both fields are `Zeroed`.
unsafe impl Zeroed for Slot {}
// SAFETY: both fields are atomic numbers.
unsafe impl Atomics for Slot {}

impl Slot {
    /// The address comes last, so a thread that is stopped here leaves no half entry.
    fn fill(&self, address: u64, value: u64) {
        self.value.set(value);
        compiler_fence(SeqCst);
        self.address.set(address);
    }

    fn take(&self) -> u64 {
        self.address.set(0);
        compiler_fence(SeqCst);
        self.value.get()
    }
}

#[repr(align(64))]
struct Part {
    /// Protects the slots, and holds the number in use.
    len: Lock<usize>,
    slots: Slots<Slot>,
}

pub(crate) struct AddressMap([Part; PARTS]);

fn scatter(address: u64) -> usize {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 26) as usize
}

/// The slot that has `address`, or the empty one where it belongs.
fn search(slots: &[Slot], address: u64) -> usize {
    let mut position = scatter(address) & (slots.len() - 1);
    while ![0, address].contains(&slots[position].address.get()) {
        position = (position + 1) & (slots.len() - 1);
    }
    position
}

fn in_use(slots: &[Slot]) -> impl Iterator<Item = &Slot> {
    slots.iter().filter(|slot| slot.address.get() != 0)
}

impl AddressMap {
    pub(crate) const fn new() -> Self {
        Self(
            [const {
                Part {
                    len: Lock::new(0),
                    slots: Slots::new(),
                }
            }; PARTS],
        )
    }

    fn part(&self, address: usize) -> &Part {
        &self.0[(scatter(address as u64) as u64 >> 32) as usize % PARTS]
    }

    /// Returns the value that the address had. The outer `None` means that there is no memory.
    pub(crate) fn insert(&self, address: usize, value: u64) -> Option<Option<u64>> {
        let part = self.part(address);
        let mut len = part.len.lock();
        let roomy = part.slots.get().filter(|slots| *len < slots.len() / 4 * 3);
        let slots = roomy.or_else(|| {
            part.slots.grow(|old, new| {
                for slot in in_use(old) {
                    let address = slot.address.get();
                    new[search(new, address)].fill(address, slot.value.get());
                }
            })
        })?;
        let slot = &slots[search(slots, address as u64)];
        let before = (slot.address.get() != 0).then(|| slot.value.get());
        *len += usize::from(before.is_none());
        slot.fill(address as u64, value);
        Some(before)
    }

    pub(crate) fn remove(&self, address: usize) -> Option<u64> {
        let part = self.part(address);
        let mut len = part.len.lock();
        let slots = part.slots.get()?;
        let (mut hole, mask) = (search(slots, address as u64), slots.len() - 1);
        let value = (slots[hole].address.get() != 0).then(|| slots[hole].take())?;
        // Later entries of the run move up, unless that would put one before its home.
        let mut next = (hole + 1) & mask;
        while let moved @ 1.. = slots[next].address.get() {
            if next.wrapping_sub(scatter(moved)) & mask >= next.wrapping_sub(hole) & mask {
                // In this order, a thread that is stopped here hides no entry.
                slots[hole].fill(moved, slots[next].value.get());
                compiler_fence(SeqCst);
                slots[next].take();
                hole = next;
            }
            next = (next + 1) & mask;
        }
        *len = len.saturating_sub(1);
        Some(value)
    }

    /// Takes no lock. While other threads change the map, it may miss an entry.
    #[cfg(any(interposes, scans, test))]
    pub(crate) fn get(&self, address: usize) -> Option<u64> {
        let slots = self.part(address).slots.get()?;
        let slot = &slots[search(slots, address as u64)];
        (slot.address.get() != 0).then(|| slot.value.get())
    }

    /// Takes no lock. If the other threads are stopped, at any instruction, it gives each entry
    /// once, but for those that they were moving.
    #[cfg(any(interposes, scans, test))]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, u64)> {
        let slots = self.0.iter().filter_map(|part| part.slots.get());
        (slots.flat_map(in_use)).map(|slot| (slot.address.get() as usize, slot.value.get()))
    }
}

#[cfg(test)]
#[test]
fn it_agrees_with_a_hash_map() {
    let (map, mut model) = (AddressMap::new(), std::collections::HashMap::new());
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..if cfg!(miri) { 500 } else { 200_000 } {
        let address = random.usize(1..40_000) << random.choice([4, 16]).unwrap();
        assert_eq!(map.get(address), model.get(&address).copied());
        match random.u8(..3) {
            0 => assert_eq!(map.remove(address), model.remove(&address)),
            _ => assert_eq!(
                map.insert(address, number),
                Some(model.insert(address, number))
            ),
        }
    }
    assert_eq!(map.iter().count(), model.len());
    assert!(map.iter().all(|(address, value)| model[&address] == value));
}
