//! Histograms with one writer, that take memory only for the buckets in use.
//!
//! Most sites allocate one size, and need no bucket at all. The rest get a short list, and the
//! busy ones among them an array.

use crate::data::raw;
use crate::store::atomic::{AtomicPtr, AtomicU32};
use crate::store::{Arena, Counter, Zeroed, budget};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A range of values: an eighth of a power of two, with its upper bound included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Bucket(u16);

impl Bucket {
    /// The bits of an `f64` below its three leading digits.
    const DROPPED_BITS: u32 = 49;
    /// What the remaining bits are for the value one, less one.
    const BIAS: u64 = (1023 << 3) - 1;

    /// PERF: most sizes and short durations are looked up, in a quarter of the time.
    #[inline(always)]
    pub(crate) fn of(value: u64) -> Self {
        static SMALL: [u8; 1024] = {
            let (mut buckets, mut value) = ([0; _], 0);
            while value < buckets.len() {
                buckets[value] = Bucket::computed(value as u64).0 as u8;
                value += 1;
            }
            buckets
        };
        let small = usize::try_from(value)
            .ok()
            .and_then(|value| SMALL.get(value));
        small.map_or_else(|| Self::computed(value), |&bucket| Self(bucket.into()))
    }

    /// Converting to a float finds the exponent and the leading digits in one instruction.
    #[inline(always)]
    const fn computed(value: u64) -> Self {
        let bits = ((value & i64::MAX as u64) as i64 as f64).to_bits();
        let rounded_up = (bits + (1 << Self::DROPPED_BITS) - 1) >> Self::DROPPED_BITS;
        Self(rounded_up.saturating_sub(Self::BIAS) as u16)
    }

    /// The bucket of the next power of two.
    pub(crate) fn coarse(value: u64) -> Self {
        Self::of(value.min(1 << 62).next_power_of_two())
    }

    pub(crate) fn upper_bound(self) -> u64 {
        match self.0 {
            0 => 0,
            number => f64::from_bits((u64::from(number) + Self::BIAS) << Self::DROPPED_BITS) as u64,
        }
    }
}

/// Adds `count` at `bound` to a histogram of the snapshot.
pub(crate) fn merge(histogram: &mut raw::Histogram, bound: u64, count: u64) {
    match histogram.binary_search_by_key(&bound, |&(bound, _)| bound) {
        _ if count == 0 => {}
        Ok(found) => histogram[found].1 += count,
        Err(place) => {
            // PERF: most histograms have one bucket, and there is one for each site.
            histogram.reserve_exact(usize::from(histogram.is_empty()));
            histogram.insert(place, (bound, count));
        }
    }
}

/// PERF: with several buckets to a node, a search misses the cache less often.
struct Node {
    next: AtomicPtr<Node>,
    /// Each has a key in the low 16 bits and a count above it, or is zero while it is unused.
    entries: [Counter; 3],
}

/// Nodes are handed to threads in runs, so that no two threads write to one cache line.
#[repr(align(64))]
struct Run([Node; 8]);

#[repr(align(64))]
struct Array([Counter; 136]);

// SAFETY: null pointers and zeros are valid.
unsafe impl Zeroed for Run {}
// SAFETY: zero is a number.
unsafe impl Zeroed for Array {}

static RUNS: Arena<Run> = Arena::new();
static ARRAYS: Arena<Array> = Arena::new();

/// A writer's unused nodes.
#[derive(Default)]
pub(crate) struct Spare(&'static [Node]);

/// Which of a list's histograms an entry belongs to. At most 64 kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kind(pub(crate) u16);

/// Several sparse histograms in one linked list.
pub(crate) struct List(AtomicPtr<Node>);

impl List {
    const BUCKET_BITS: u32 = 10;

    fn nodes(&self) -> impl Iterator<Item = &'static Node> {
        // SAFETY: a link is null or points to a node of `RUNS`, which is never freed.
        let follow = |link: &AtomicPtr<Node>| unsafe { link.load(Acquire).as_ref() };
        std::iter::successors(follow(&self.0), move |node| follow(&node.next))
    }

    fn entries(&self) -> impl Iterator<Item = &'static Counter> {
        let entries = self.nodes().flat_map(|node| &node.entries);
        entries.filter(|entry| entry.get() != 0)
    }

    /// Has the first node fetched for an `add` that is to come.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        super::prefetch(self.0.load(Relaxed));
    }

    pub(crate) fn add(&self, kind: Kind, bucket: Bucket, count: u64, spare: &mut Spare) {
        let key = kind.0 << Self::BUCKET_BITS | bucket.0;
        let mut unused = None;
        for node in self.nodes() {
            for entry in &node.entries {
                match entry.get() {
                    0 => unused = Some(entry),
                    found if found as u16 == key => return entry.add(count << 16),
                    _ => {}
                }
            }
        }
        if let Some(entry) = unused.or_else(|| self.add_node(key, spare)) {
            entry.add(count << 16 | if entry.get() == 0 { key.into() } else { 0 });
        }
    }

    /// Returns an entry of the new node or, if there is no room for that, the nearest of its kind.
    #[cold]
    fn add_node(&self, key: u16, spare: &mut Spare) -> Option<&'static Counter> {
        if spare.0.is_empty() {
            let same_kind = |entry: &&Counter| (entry.get() as u16 ^ key) >> Self::BUCKET_BITS == 0;
            let distance = |entry: &&Counter| (entry.get() as u16).abs_diff(key);
            if !budget::admits_detail()
                && let Some(nearest) = self.entries().filter(same_kind).min_by_key(distance)
            {
                return Some(nearest);
            }
            spare.0 = RUNS.push().map_or(&[], |(_, run)| &run.0);
        }
        let Some(node) = spare.0.split_off_first() else {
            crate::data::limits::Limit::Lost.pass();
            return None;
        };
        node.next.store(self.0.load(Relaxed), Relaxed);
        self.0.store(ptr::from_ref(node).cast_mut(), Release);
        node.entries.first()
    }

    /// Each bucket's kind, upper bound and count, in no order.
    pub(crate) fn buckets(&self) -> impl Iterator<Item = (Kind, u64, u64)> {
        self.entries().map(|entry| {
            let keyed_count = entry.get();
            let key = keyed_count as u16;
            let bucket = Bucket(key & ((1 << Self::BUCKET_BITS) - 1));
            (
                Kind(key >> Self::BUCKET_BITS),
                bucket.upper_bound(),
                keyed_count >> 16,
            )
        })
    }
}

/// One histogram. Its owner keeps the total count, from which the usual value's count follows.
#[repr(C)]
pub(crate) struct Histogram {
    array: AtomicPtr<Array>,
    /// The first value plus one, or zero.
    usual: AtomicU32,
    /// How often the list was used.
    listed: AtomicU32,
    list: List,
}

// SAFETY: null pointers and zeros are valid.
unsafe impl Zeroed for Histogram {}

impl Histogram {
    /// The uses of the list after which an array is worth its kilobyte.
    const BUSY: u32 = 128;

    #[inline(always)]
    fn array(&self) -> Option<&'static Array> {
        // SAFETY: the pointer is null or points into `ARRAYS`, which is never freed.
        unsafe { self.array.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn add(&self, value: u64, count: u64, spare: &mut Spare) {
        if let Some(array) = self.array() {
            if let Some(bucket) = array.0.get(usize::from(Bucket::of(value).0)) {
                return bucket.add(count);
            }
        } else if value.wrapping_add(1) == u64::from(self.usual.load(Relaxed)) {
            return;
        }
        self.add_unusual(value, count, spare);
    }

    #[inline(never)]
    fn add_unusual(&self, value: u64, count: u64, spare: &mut Spare) {
        let listed = self.listed.load(Relaxed);
        if self.usual.load(Relaxed) == 0 && value < u64::from(u32::MAX) {
            return self.usual.store(value as u32 + 1, Relaxed);
        }
        self.list.add(Kind(0), Bucket::of(value), count, spare);
        self.listed.store(listed.saturating_add(1), Relaxed);
        if listed == Self::BUSY
            && budget::left() > 0
            && let Some((_, array)) = ARRAYS.push()
        {
            self.array.store(ptr::from_ref(array).cast_mut(), Release);
        }
    }

    /// Adds this histogram, which has had `total` counts, to one of the snapshot.
    pub(crate) fn read_into(&self, total: u64, into: &mut raw::Histogram) {
        let array = self
            .array()
            .into_iter()
            .flat_map(|array| (0..).map(Bucket).zip(&array.0));
        let array = array.map(|(bucket, count)| (bucket.upper_bound(), count.get()));
        let mut rest = total;
        for (bound, count) in self
            .list
            .buckets()
            .map(|(_, bound, count)| (bound, count))
            .chain(array)
        {
            // The writer may be ahead of the total that was read.
            let count = count.min(rest);
            rest -= count;
            merge(into, bound, count);
        }
        if let Some(usual) = self.usual.load(Relaxed).checked_sub(1) {
            merge(into, Bucket::of(usual.into()).upper_bound(), rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_rounds_up_by_at_most_an_eighth() {
        let mut random = fastrand::Rng::with_seed(1);
        let large = (0..10_000).map(|_| random.u64(..) >> random.u32(12..60));
        for value in (0..5000).chain(large) {
            let bound = Bucket::of(value).upper_bound();
            assert!(
                value <= bound && bound <= value + value / 8,
                "{value} is in {bound}"
            );
        }
        for round in [0, 1, 3, 16, 24, 48, 4096, 1 << 40] {
            assert_eq!(Bucket::of(round).upper_bound(), round);
        }
    }

    #[test]
    fn counts_survive_the_move_from_list_to_array() {
        let histogram = crate::store::zeroed::<Histogram>().unwrap();
        let (mut random, mut spare, mut expected) =
            (fastrand::Rng::with_seed(2), Spare::default(), Vec::new());
        for _ in 0..5000 {
            let value = random
                .choice([0, 24, 24, 24, 100, 1 << 20, 1 << 33])
                .unwrap();
            histogram.add(value, 1, &mut spare);
            merge(&mut expected, Bucket::of(value).upper_bound(), 1);
        }
        let mut found = Vec::new();
        histogram.read_into(5000, &mut found);
        assert!(histogram.array().is_some());
        assert_eq!(found, expected);
    }
}
