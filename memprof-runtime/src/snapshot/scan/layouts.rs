//! Recognises what a pointer is a part of: a `Vec`, a `VecDeque`, a hash table or a slice.
//!
//! Rust does not promise how these are laid out. So the order of their words is learned from
//! values that are made here, by the compiler that also built the program.

use super::blocks::{Block, Trait};
use super::graph::Link;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};

/// No word of a collection is further than this from its pointer.
pub(super) const REACH: usize = 3;
/// Below this, a capacity is too easily an enum's tag, and says nothing of spare bytes.
const LEAST_CAPACITY: usize = 4;
/// A smaller block is not worth looking for slices of.
const LEAST_SLICED_BYTES: usize = 256;

/// Where each word is, counted from the pointer. A layout that was not understood is absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Layouts {
    /// A `Vec`'s capacity and length.
    vec: Option<(isize, isize)>,
    /// A `VecDeque`'s length. Its head is where a `Vec` has its length.
    ring_len: Option<isize>,
    /// A hash table's number of buckets, less one.
    bucket_mask: Option<isize>,
}

/// Where `wanted` is in `value`, counted from its one word that is an address.
fn place_in<T>(value: &T, wanted: usize) -> Option<isize> {
    let start = std::ptr::from_ref(value).cast::<usize>();
    // SAFETY: the collections below are made of whole words, with no padding.
    let words = unsafe { std::slice::from_raw_parts(start, size_of::<T>() / 8) };
    let pointer = words.iter().position(|&word| word > 4096)?;
    let place = words.iter().position(|&word| word == wanted)? as isize - pointer as isize;
    (place.unsigned_abs() <= REACH).then_some(place)
}

impl Layouts {
    pub(super) fn learn() -> Self {
        let mut vec = Vec::<u8>::with_capacity(11);
        vec.resize(5, 0);
        let mut ring = VecDeque::<u8>::with_capacity(11);
        ring.resize(7, 0);
        (0..5).for_each(|_| _ = ring.pop_front());
        let mut table = HashSet::<u8, BuildHasherDefault<DefaultHasher>>::default();
        table.extend(0..20);

        let of_vec = place_in(&vec, vec.capacity()).zip(place_in(&vec, 5));
        let of_ring = place_in(&ring, ring.capacity()).zip(place_in(&ring, 5));
        Self {
            vec: of_vec,
            ring_len: place_in(&ring, 2).filter(|_| of_ring == of_vec),
            bucket_mask: place_in(&table, table.capacity().next_power_of_two() - 1),
        }
    }

    /// What `words[at]` is, which points into `target`.
    #[inline]
    pub(super) fn recognise(&self, words: &[usize], at: usize, target: &Block) -> Link {
        let near = |place: isize| words.get(at.wrapping_add_signed(place)).copied();
        let offset = words[at] - target.start;
        let collection = match offset {
            0 => self.buffer(near, target),
            _ => self.table(near, offset, target),
        };
        collection.unwrap_or_else(|| match near(1).map(u32::try_from) {
            Some(Ok(len @ 1..))
                if target.size >= LEAST_SLICED_BYTES && offset + len as usize <= target.size =>
            {
                Link::Slice {
                    len,
                    is_at_start: offset == 0,
                }
            }
            _ if offset == 0 => Link::Start,
            _ if offset == target.size => Link::Guess,
            _ => Link::Interior,
        })
    }

    fn buffer(&self, near: impl Fn(isize) -> Option<usize>, target: &Block) -> Option<Link> {
        let (capacity, len) = self
            .vec
            .and_then(|(capacity, len)| near(capacity).zip(near(len)))?;
        let unit = if target.is(Trait::Opaque) { 1 } else { 8 };
        if !(LEAST_CAPACITY..=target.size).contains(&capacity)
            || len > capacity
            || !target.size.is_multiple_of(capacity * unit)
        {
            return None;
        }
        let ring_len = self
            .ring_len
            .and_then(near)
            .filter(|&it| it <= capacity && len < capacity);
        // The counts of a buffer with over four billion elements are of groups of them.
        let group = capacity.div_ceil(u32::MAX as usize - 1);
        let count = |elements: usize| elements.div_ceil(group) as u32;
        Some(Link::Buffer {
            capacity: count(capacity),
            len: count(len),
            ring_len: ring_len.map(count),
        })
    }

    /// The buckets come first. The pointer is to one control byte for each, and those end the
    /// block, but for a copy of the first group of them.
    fn table(
        &self,
        near: impl Fn(isize) -> Option<usize>,
        offset: usize,
        target: &Block,
    ) -> Option<Link> {
        let buckets = near(self.bucket_mask?)?.checked_add(1)?;
        let group = (target.size - offset).checked_sub(buckets)?;
        let fits = buckets.is_power_of_two() && (4..=offset).contains(&buckets);
        (fits && matches!(group, 8 | 16)).then_some(Link::Table {
            buckets: buckets.try_into().ok()?,
            stride: (offset / buckets).try_into().ok()?,
            items: 0,
        })
    }
}

/// Marks a block that starts with two counts, as those of `Rc` and `Arc` do.
pub(super) fn note_counts(block: &mut Block, words: &[usize]) {
    const MOST: usize = 1 << 24;
    if let [strong @ 1..MOST, weak @ 1..MOST, ..] = *words {
        block.mark(Trait::RefCounted);
        block.mark_if(Trait::Shared, strong > weak);
        block.mark_if(Trait::Sole, (strong, weak) == (1, 1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_compilers_collections_are_understood() {
        let layouts = Layouts::learn();
        assert!(layouts.vec.is_some() && layouts.ring_len.is_some());
        assert!(layouts.bucket_mask.is_some());
    }
}
