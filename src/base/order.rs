//! Stable sorting that is compiled once.
//!
//! PERF: std's sort is compiled anew for each closure, and seventy of them were a sixth of this
//! crate's code. Each program that uses memprof waits for that.

use std::cmp::Ordering;

pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    /// For a key that is costly to find.
    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let swaps = swaps(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        apply(self, &swaps);
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        apply(self, &swaps(keys.len(), &mut |a, b| keys[a].cmp(&keys[b])));
    }
}

/// Each value once, in order.
pub(crate) fn distinct<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.order_by(T::cmp);
    values.dedup();
    values
}

fn apply<T>(values: &mut [T], swaps: &[usize]) {
    for (at, &other) in swaps.iter().enumerate() {
        values.swap(at, other);
    }
}

/// For each position in turn, the one to exchange it with.
#[inline(never)]
fn swaps(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..len);
    sources.sort_by(|&a, &b| compare(a, b));
    for at in 0..len {
        // What was at an earlier position has moved to where that position's value came from.
        while sources[at] < at {
            sources[at] = sources[sources[at]];
        }
    }
    sources
}

#[cfg(test)]
#[test]
fn it_orders_as_std_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in 0..200 {
        let values = Vec::from_iter((0..len).map(|at| (random.u8(..20), at)));
        let [mut plain, mut cached, mut expected] = [(); 3].map(|()| values.clone());
        plain.order_by_key(|it| it.0);
        cached.order_by_cached_key(|it| it.0);
        expected.sort_by_key(|it| it.0);
        assert!(plain == expected && cached == expected);
    }
}
