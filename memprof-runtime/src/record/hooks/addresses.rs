//! Tags by address, for the few blocks that need one and have no trailer.
//!
//! Every free of `sampled` and `counters` has to ask, so a filter answers first, without a lock:
//! one byte for each 16 of address, wrapped around, that counts the entries there.

use crate::data::limits::Limit;
use crate::ledger::Tag;
use crate::store::AddressMap;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

const FILTER_LEN: usize = 1 << 20;

/// A count that reaches the top stays there.
static FILTER: [AtomicU8; FILTER_LEN] = [const { AtomicU8::new(0) }; FILTER_LEN];
static TAGS: AddressMap = AddressMap::new();

#[inline(always)]
fn filter(address: usize) -> &'static AtomicU8 {
    &FILTER[(address >> 4) % FILTER_LEN]
}

fn adjust_filter(address: usize, change: i8) {
    let adjusted = |count: u8| (count != u8::MAX).then(|| count.saturating_add_signed(change));
    _ = filter(address).fetch_update(Relaxed, Relaxed, adjusted);
}

/// False if `address` is certainly not in the table.
#[inline(always)]
pub(super) fn may_hold(address: usize) -> bool {
    filter(address).load(Relaxed) != 0
}

pub(super) fn insert(address: usize, tag: Tag) {
    match TAGS.insert(address, tag.0.into()) {
        Some(None) => adjust_filter(address, 1),
        Some(Some(_)) => {}
        None => Limit::Lost.pass(),
    }
}

/// Takes the tag of `address` out. A block that is not in the table is plain.
#[inline(never)]
pub(super) fn remove(address: usize) -> Tag {
    let tag = TAGS.remove(address).inspect(|_| adjust_filter(address, -1));
    tag.map_or(Tag::PLAIN, |tag| Tag(tag as u32))
}

/// The same without taking it, or a lock.
#[cfg(scans)]
pub(super) fn peek(address: usize) -> Tag {
    TAGS.get(address).map_or(Tag::PLAIN, |tag| Tag(tag as u32))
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
