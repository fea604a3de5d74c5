//! Ranges of addresses that do not overlap, each with a number.
//!
//! It is a treap: a search tree by start that is also a heap by the start's hash, which keeps it
//! shallow in whatever order the ranges come.

use super::lock::Guard;
use super::{Arena, Counter, Lock, Zeroed, mix};
use std::ops::Range;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// A node's id plus one, or zero.
type Link = Counter;

struct Node {
    start: Counter,
    /// Zero while the node is unused.
    end: Counter,
    value: Counter,
    /// The lower and the higher ranges. In an unused node, the first is the next unused one.
    children: [Link; 2],
}

// SAFETY: every field is `Zeroed`.
unsafe impl Zeroed for Node {}

impl Node {
    fn entry(&self) -> (Range<usize>, u64) {
        let range = self.start.get() as usize..self.end.get() as usize;
        (range, self.value.get())
    }

    fn priority(&self) -> u64 {
        mix(0, self.start.get())
    }
}

#[derive(Default)]
struct Heads {
    root: Link,
    unused: Link,
}

pub(crate) struct RangeMap {
    nodes: Arena<Node>,
    /// Protects every link.
    heads: Lock<Option<Heads>>,
}

/// The right to change a [`RangeMap`].
pub(crate) struct Ranges<'a> {
    nodes: &'a Arena<Node>,
    heads: Guard<'a, Option<Heads>>,
}

impl RangeMap {
    pub(crate) const fn new() -> Self {
        Self {
            nodes: Arena::new(),
            heads: Lock::resetting(None, || None),
        }
    }

    pub(crate) fn lock(&self) -> Ranges<'_> {
        Ranges {
            nodes: &self.nodes,
            heads: self.heads.lock(),
        }
    }

    /// In no order. It takes no lock, so the other threads may be stopped at any instruction.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Range<usize>, u64)> {
        let entries = self.nodes.iter().map(Node::entry);
        entries.filter(|(range, _)| !range.is_empty())
    }
}

fn follow(nodes: &Arena<Node>, link: u64) -> Option<&'static Node> {
    nodes.get(link.checked_sub(1)? as u32)
}

impl Ranges<'_> {
    /// Adds a range that overlaps no other. `None` if there is no memory for it.
    pub(crate) fn insert(&mut self, range: Range<usize>, value: u64) -> Option<()> {
        let (nodes, heads) = (self.nodes, &*self.heads.get_or_insert_default());
        let (new_link, new) = match follow(nodes, heads.unused.get()) {
            Some(node) => (heads.unused.get(), node),
            None => nodes.push().map(|(id, node)| (u64::from(id) + 1, node))?,
        };
        heads.unused.set(new.children[0].get());
        new.start.set(range.start as u64);
        new.value.set(value);
        compiler_fence(SeqCst);
        new.end.set(range.end as u64);

        let is_lower = |node: &Node| usize::from(node.start.get() < new.start.get());
        let mut link = &heads.root;
        while let Some(node) = follow(nodes, link.get()).filter(|it| it.priority() > new.priority())
        {
            link = &node.children[is_lower(node)];
        }
        // What hung there is split into the new node's two sides.
        let (mut rest, mut ends) = (link.get(), new.children.each_ref());
        link.set(new_link);
        while let Some(node) = follow(nodes, rest) {
            let inner = &node.children[is_lower(node)];
            std::mem::replace(&mut ends[1 - is_lower(node)], inner).set(rest);
            rest = inner.get();
        }
        ends.into_iter().for_each(|end| end.set(0));
        Some(())
    }

    /// Takes out one range that overlaps `range`, whole.
    pub(crate) fn take_overlapping(&mut self, range: &Range<usize>) -> Option<(Range<usize>, u64)> {
        let (nodes, heads) = (
            self.nodes,
            self.heads.as_ref().filter(|_| !range.is_empty())?,
        );
        let mut link = &heads.root;
        let (found_link, found) = loop {
            let node = follow(nodes, link.get())?;
            link = match node.entry().0 {
                other if other.end <= range.start => &node.children[1],
                other if other.start >= range.end => &node.children[0],
                _ => break (link.get(), node),
            };
        };
        // Its two sides are merged in its place.
        let mut sides = found.children.each_ref().map(Counter::get);
        while let [Some(lower), Some(higher)] = sides.map(|side| follow(nodes, side)) {
            let side = usize::from(higher.priority() > lower.priority());
            link.set(sides[side]);
            link = &[lower, higher][side].children[1 - side];
            sides[side] = link.get();
        }
        link.set(sides[0].max(sides[1]));

        let entry = found.entry();
        found.end.set(0);
        compiler_fence(SeqCst);
        found.children[0].set(heads.unused.get());
        heads.unused.set(found_link);
        Some(entry)
    }
}

#[cfg(test)]
#[test]
fn it_agrees_with_a_list() {
    let (map, mut model) = (RangeMap::new(), Vec::<(Range<usize>, u64)>::new());
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..if cfg!(miri) { 100 } else { 10_000 } {
        let start = random.usize(1..20_000);
        let range = start..start + random.usize(1..30);
        let overlaps = |other: &Range<usize>| other.start < range.end && range.start < other.end;
        let expected: Vec<_> = model.extract_if(.., |it| overlaps(&it.0)).collect();
        let taken: Vec<_> = std::iter::from_fn(|| map.lock().take_overlapping(&range)).collect();
        assert!(taken.len() == expected.len() && taken.iter().all(|it| expected.contains(it)));
        if random.u8(..4) > 0 {
            map.lock().insert(range.clone(), number).unwrap();
            model.push((range, number));
        }
    }
    assert_eq!(map.iter().count(), model.len());
    assert!(map.iter().all(|entry| model.contains(&entry)));
}
