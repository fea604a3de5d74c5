//! The stacks and sites that exist. They never move or die, so readers need no lock.

use crate::data::raw::{self, FrameId, MarkId, Place, SiteId, StackId};
use crate::store::atomic::AtomicU32;
use crate::store::{Arena, Index, Table, Zeroed, mix};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A stack. PERF: its callees are a linked list, which costs half of what a hash table would and
/// is only searched for a stack that is new.
struct Node {
    parent: AtomicU32,
    frame: AtomicU32,
    first_child: AtomicU32,
    next_sibling: AtomicU32,
}

// SAFETY: zero is a number.
unsafe impl Zeroed for Node {}

pub(crate) struct Catalog {
    /// The first child of each root.
    roots: [AtomicU32; 2],
    nodes: Arena<Node>,
    sites: Table<Place>,
    /// How many nodes are filled in. Later ones are not in a snapshot.
    ready_nodes: AtomicU32,
    /// Sites by key. Its lock also protects adding nodes and sites.
    by_key: Index,
}

impl Catalog {
    pub(super) const fn new() -> Self {
        Self {
            roots: [const { AtomicU32::new(0) }; 2],
            nodes: Arena::starting_at(2),
            sites: Table::new(),
            ready_nodes: AtomicU32::new(2),
            by_key: Index::new(),
        }
    }

    /// What identifies a site. `place.stack` is not used: the stack is given by its hash.
    #[inline(always)]
    pub(crate) fn key(stack_hash: u64, place: Place) -> u64 {
        let [domain, thread, path] = [place.domain.0, place.thread.0, place.path.0].map(u64::from);
        mix(stack_hash, domain << 56 | thread << 32 | path)
    }

    /// The site at `place` with the stack of this hash, if it exists.
    #[inline(always)]
    pub(crate) fn find(&self, stack_hash: u64, place: Place) -> Option<SiteId> {
        self.by_key.id(Self::key(stack_hash, place)).map(SiteId)
    }

    /// The same, adding it if need be. `stack` may then add nodes.
    pub(crate) fn find_or_add(
        &self,
        stack_hash: u64,
        place: Place,
        stack: impl FnOnce(Adding<'_>) -> StackId,
    ) -> Option<SiteId> {
        let id = self.by_key.id_or_add(Self::key(stack_hash, place), || {
            let stack = stack(Adding(self));
            self.ready_nodes.store(self.nodes.len(), Release);
            self.sites.push(Place { stack, ..place })
        });
        id.map(SiteId)
    }

    /// The site that differs from `site` by its mark alone.
    pub(crate) fn marked(&self, site: SiteId, mark: MarkId) -> Option<SiteId> {
        let place = Place {
            mark,
            ..self.place(site)?
        };
        let hash = mix(mix(u64::MAX, place.stack.0.into()), mark.0.into());
        self.find_or_add(hash, place, |_| place.stack)
    }

    fn first_child(&self, parent: StackId) -> Option<&AtomicU32> {
        self.roots
            .get(parent.index())
            .or_else(|| Some(&self.nodes.get(parent.0)?.first_child))
    }

    /// The stack that `frame` adds to `parent`, if it exists.
    pub(crate) fn child(&self, parent: StackId, frame: FrameId) -> Option<StackId> {
        let mut id = self.first_child(parent)?.load(Acquire);
        while id != 0 {
            let node = self.nodes.get(id)?;
            if node.frame.load(Relaxed) == frame.0 {
                return Some(StackId(id));
            }
            id = node.next_sibling.load(Relaxed);
        }
        None
    }

    pub(crate) fn node(&self, stack: StackId) -> Option<raw::StackNode> {
        let node = self.nodes.get(stack.0).filter(|_| !stack.is_root())?;
        Some(raw::StackNode {
            parent: StackId(node.parent.load(Relaxed)),
            frame: FrameId(node.frame.load(Relaxed)),
        })
    }

    /// The frames of a stack, from the innermost out.
    pub(crate) fn frames(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(self.node(stack), |node| self.node(node.parent))
            .map(|node| node.frame)
    }

    pub(crate) fn place(&self, site: SiteId) -> Option<Place> {
        self.sites.get(site.0).copied()
    }

    pub(crate) fn site_count(&self) -> u32 {
        self.sites.len()
    }

    /// The size of the tree of stacks. It has the stack of every site that was read before it.
    pub(crate) fn stack_count(&self) -> u32 {
        self.ready_nodes.load(Acquire)
    }
}

/// The right to add nodes, which comes with the catalog's lock.
pub(crate) struct Adding<'a>(&'a Catalog);

impl Adding<'_> {
    /// The stack that `frame` adds to `parent`. `None` if there is no memory for it.
    pub(crate) fn child(&self, parent: StackId, frame: FrameId) -> Option<StackId> {
        self.0.child(parent, frame).or_else(|| {
            let first_child = self.0.first_child(parent)?;
            let (id, node) = self.0.nodes.push()?;
            node.parent.store(parent.0, Relaxed);
            node.frame.store(frame.0, Relaxed);
            node.next_sibling.store(first_child.load(Relaxed), Relaxed);
            first_child.store(id, Release);
            Some(StackId(id))
        })
    }
}
