//! Gives each block one holder.
//!
//! Stale pointers are everywhere, and in a dominator tree one of them moves a whole subtree. So
//! each block takes the most convincing pointer to it instead. Where those choices go round in a
//! circle, or lead to no root, the best pointer from what is already placed breaks in.

use super::blocks::{Block, BlockId, Trait};
use super::fields::Fields;
use super::graph::{Edge, Graph, Link, Lookahead, SourceId, Standing};
use super::usage::Usage;
use crate::store::Scratch;

/// The holder of a block that no root leads to, and that starts a tree of such blocks.
pub(super) const NOBODY: SourceId = SourceId::MAX;

/// Where a root's pointer lies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ground {
    /// A static or a thread-local.
    Fixed,
    Stack,
    Register,
    /// On the stack of a `main` that has returned. It holds nothing.
    Gone,
}

/// A pointer is most likely an owner in a static, then in a block, then on a stack.
const GROUNDS: usize = 3;
const INTERIOR: usize = 2 * GROUNDS;
const LAST_RESORT: usize = 3 * GROUNDS;
/// Births that are further apart say nothing.
const FAR: u32 = 1000;

pub(super) struct Forest {
    pub(super) holders: Scratch<SourceId>,
    /// Every block, after its holder.
    pub(super) order: Scratch<BlockId>,
}

/// How many blocks ahead a pass over [`Forest::order`] fetches.
pub(super) const AHEAD: usize = 16;

impl Forest {
    /// Fetches the block at this place in the order, and its holder's id.
    #[inline]
    pub(super) fn prefetch(&self, graph: &Graph, at: usize) {
        if let Some(&id) = self.order.get(at) {
            graph.blocks.prefetch(id);
            self.holders.prefetch(id);
        }
    }
}

struct Placer<'a, G> {
    graph: &'a mut Graph,
    ground: G,
    forest: Forest,
    /// How many of `order` have had their pointers followed.
    followed: usize,
    /// Pointers from placed blocks that were not their target's choice, by merit, and how many of
    /// each queue are taken.
    offers: [(Scratch<(SourceId, BlockId)>, usize); 2 * LAST_RESORT + 1],
}

/// `ground` says where each root's pointer lies. Of equal ones, the last wins.
pub(super) fn assign(
    graph: &mut Graph,
    usage: &Usage,
    ground: impl Fn(SourceId) -> Ground,
) -> Option<Forest> {
    let blocks = graph.blocks.len();
    let mut placer = Placer {
        graph,
        ground,
        forest: Forest {
            holders: Scratch::filled(blocks, NOBODY)?,
            order: Scratch::default(),
        },
        followed: 0,
        offers: Default::default(),
    };
    placer.choose(&Fields::vote(placer.graph, usage)?)?;
    placer.mark_loops()?;
    placer.place_reachable()?;
    placer.place_unreachable()?;
    placer.mark_peers();
    Some(placer.forest)
}

/// Whether a block points back to another, as the nodes of a list or a B-tree do.
fn points_to(graph: &Graph, block: BlockId, other: SourceId) -> bool {
    /// A node has few pointers, and a long buffer must not be searched for each one to it.
    const MOST: usize = 48;
    let mut edges = graph.edges(block).take(MOST);
    edges.any(|edge| edge.target == other && edge.standing == Standing::Used)
}

impl<G: Fn(SourceId) -> Ground> Placer<'_, G> {
    fn block(&mut self, id: BlockId) -> &mut Block {
        &mut self.graph.blocks[id as usize]
    }

    /// A pointer's class and, within it, its distance. Lower is better.
    #[inline]
    fn rank(&self, source: SourceId, edge: &Edge) -> (usize, u32) {
        let target = &self.graph.blocks[edge.target as usize];
        let (ground, distance) = match self.graph.blocks.get(source as usize) {
            // What memprof's own blocks hold, such as a callback, is seldom held by them alone.
            Some(block) if block.is(Trait::Own) => return (LAST_RESORT, FAR + 1),
            // A block is mostly made just before or after its owner.
            Some(block) if block.is(Trait::HasTrailer) && target.is(Trait::HasTrailer) => {
                let apart = (block.birth.wrapping_sub(target.birth) as i16).unsigned_abs();
                (1, FAR.min(apart.into()))
            }
            Some(_) => (1, FAR - 1),
            None => match (self.ground)(source) {
                Ground::Fixed => (0, 0),
                // Of those that share a block, a function tells more than a block made much later.
                Ground::Stack if target.is(Trait::Shared) => (1, FAR / 2),
                ground => (2, u32::from(ground == Ground::Register)),
            },
        };
        let class = match (edge.standing, edge.link) {
            (Standing::Unused, _) | (_, Link::Guess) => LAST_RESORT,
            (Standing::Doubtful, _) => INTERIOR,
            (_, Link::Buffer { .. } | Link::Table { .. }) => ground,
            (
                _,
                Link::Start
                | Link::Slice {
                    is_at_start: true, ..
                },
            ) => match ground {
                // A static has no stale pointers, and a stale one can look like a header.
                0 => 0,
                1 if !target.is(Trait::RefCounted)
                    && points_to(self.graph, edge.target, source) =>
                {
                    GROUNDS
                }
                _ => GROUNDS + ground,
            },
            _ => INTERIOR + ground,
        };
        (class, distance)
    }

    /// memprof's blocks get memory that the program has freed, with all its old pointers.
    fn counts(&self, source: SourceId, edge: &Edge) -> bool {
        let is_own = |block: &Block| block.is(Trait::Own);
        edge.target != source
            && (edge.standing == Standing::Used
                || !self.graph.blocks.get(source as usize).is_some_and(is_own))
    }

    fn choose(&mut self, fields: &Fields<'_>) -> Option<()> {
        let mut best = Scratch::filled(self.graph.blocks.len(), u16::MAX)?;
        let packed = |(class, distance): (usize, u32)| (class as u16) << 12 | distance as u16;
        let is_live = |&it: &SourceId| self.graph.is_block(it) || (self.ground)(it) != Ground::Gone;
        let mut ahead = Lookahead::default();
        for source in (0..self.graph.sources()).filter(is_live) {
            for edge in self.graph.edges(source) {
                ahead.keep_ahead_of(self.graph, &edge, |target| {
                    self.graph.blocks.prefetch(target);
                    self.forest.holders.prefetch(target);
                    best.prefetch(target);
                });
                let (class, distance) = self.rank(source, &edge);
                let doubt = match self.graph.is_block(source) {
                    true => fields.doubt(self.graph, source, &edge),
                    // A stack only shares its class with the blocks that share a block with it.
                    false => 3,
                };
                let (rank, target) = (
                    packed((class, doubt << 10 | distance)),
                    edge.target as usize,
                );
                if rank <= best[target] && self.counts(source, &edge) {
                    (best[target], self.forest.holders[target]) = (rank, source);
                }
            }
        }
        for (block, &rank) in self.graph.blocks.iter_mut().zip(&*best) {
            block.mark_if(Trait::WeaklyHeld, rank >= packed((LAST_RESORT, 0)));
        }
        Some(())
    }

    fn mark_loops(&mut self) -> Option<()> {
        // For each block, the one from which it was first reached.
        let mut reached = Scratch::filled(self.graph.blocks.len(), NOBODY)?;
        for start in 0..reached.len() as BlockId {
            let mut at = start;
            while let Some(from @ &mut NOBODY) = reached.get_mut(at as usize) {
                (*from, at) = (start, self.forest.holders[at as usize]);
            }
            let is_sealed = reached.get(at as usize) == Some(&start)
                && !self.block(at).is(Trait::Looped)
                && self.is_sealed(at);
            while reached.get(at as usize) == Some(&start) && !self.block(at).is(Trait::Looped) {
                self.block(at).mark(Trait::Looped);
                self.block(at).mark_if(Trait::Sealed, is_sealed);
                at = self.forest.holders[at as usize];
            }
        }
        Some(())
    }

    /// Whether the counts of the loop through `start` say that nothing outside it has a reference.
    fn is_sealed(&self, start: BlockId) -> bool {
        let (graph, holders) = (&*self.graph, &self.forest.holders);
        let next = |&at: &BlockId| Some(holders[at as usize]).filter(|&holder| holder != start);
        let links = std::iter::successors(Some(start), next);
        let block = |at: BlockId| &graph.blocks[at as usize];
        let mut counted = links
            .clone()
            .filter(|&at| block(at).is(Trait::RefCounted))
            .peekable();
        let is_owned = |at: BlockId| {
            let is_start = |link| {
                matches!(
                    link,
                    Link::Start
                        | Link::Slice {
                            is_at_start: true,
                            ..
                        }
                )
            };
            let mut edges = graph.edges(holders[at as usize]);
            block(at).is(Trait::Sole)
                && edges
                    .any(|it| it.target == at && it.standing == Standing::Used && is_start(it.link))
        };
        counted.peek().is_some()
            && counted.all(is_owned)
            && !links.clone().any(|at| block(at).is(Trait::WeaklyHeld))
    }

    fn place(&mut self, block: BlockId, holder: SourceId) -> Option<()> {
        self.block(block).mark(Trait::Placed);
        self.forest.holders[block as usize] = holder;
        self.forest.order.push(block)
    }

    /// Places the blocks that chose `source`, and makes offers to the others.
    fn follow(&mut self, source: SourceId) -> Option<()> {
        let mut cursor = self.graph.cursor(source);
        let mut ahead = Lookahead::from(cursor);
        while let Some(edge) = cursor.next(self.graph) {
            ahead.within(self.graph, cursor, |target| {
                self.graph.blocks.prefetch(target);
                self.forest.holders.prefetch(target);
            });
            let target = *self.block(edge.target);
            if target.is(Trait::Placed) || !self.counts(source, &edge) {
                continue;
            } else if self.forest.holders[edge.target as usize] == source {
                self.place(edge.target, source)?;
                continue;
            }
            // A frame's unused slots keep the pointers of calls that have returned.
            let is_on_stack =
                || !self.graph.is_block(source) && (self.ground)(source) != Ground::Fixed;
            if target.is(Trait::Sealed) && is_on_stack() {
                continue;
            }
            // A block that is not in a circle waits for its own choice as long as it can.
            let queue = match self.rank(source, &edge).0 {
                LAST_RESORT => 2 * LAST_RESORT,
                class if target.is(Trait::Looped) => class,
                class => LAST_RESORT + class,
            };
            self.offers[queue].0.push((source, edge.target))?;
        }
        Some(())
    }

    fn follow_placed(&mut self) -> Option<()> {
        while let Some(&block) = self.forest.order.get(self.followed) {
            let later = |steps: usize| self.forest.order.get(self.followed + steps);
            later(16).inspect(|&&it| self.graph.prefetch_source(it));
            later(8).inspect(|&&it| self.graph.prefetch_edges(it));
            self.followed += 1;
            self.follow(block)?;
        }
        Some(())
    }

    fn place_reachable(&mut self) -> Option<()> {
        let roots = self.graph.blocks.len() as SourceId..self.graph.sources();
        for root in roots.rev() {
            if (self.ground)(root) != Ground::Gone {
                self.follow(root)?;
            }
        }
        loop {
            self.follow_placed()?;
            let best = self
                .offers
                .iter_mut()
                .find_map(|(offers, taken)| offers.get(*taken).copied().inspect(|_| *taken += 1));
            match best {
                Some((_, block)) if self.block(block).is(Trait::Placed) => {}
                Some((source, block)) => self.place(block, source)?,
                None => return Some(()),
            }
        }
    }

    /// Only other unreachable blocks point to these, so their choices end in a circle or nowhere.
    fn place_unreachable(&mut self) -> Option<()> {
        for id in 0..self.graph.blocks.len() as BlockId {
            let block = *self.block(id);
            if block.is(Trait::Placed) {
                continue;
            } else if block.is(Trait::Looped) {
                let first = self.open_cycle(id);
                self.place(first, NOBODY)?;
            } else if self.forest.holders[id as usize] == NOBODY {
                let is_own = |edge: Edge| {
                    edge.target == id && matches!(edge.link, Link::Start | Link::Buffer { .. })
                };
                let holds_itself = block.is(Trait::RefCounted) && self.graph.edges(id).any(is_own);
                self.block(id).mark_if(Trait::InCycle, holds_itself);
                self.place(id, NOBODY)?;
            }
            self.follow_placed()?;
        }
        Some(())
    }

    /// Marks the cycle that `start` is in, and returns the link that its youngest points to. So
    /// the chain ends with the block that closed it.
    fn open_cycle(&mut self, start: BlockId) -> BlockId {
        let (holders, blocks) = (&self.forest.holders, &mut self.graph.blocks);
        let next = |&at: &BlockId| Some(holders[at as usize]).filter(|&holder| holder != start);
        let links = || std::iter::successors(Some(start), next);
        let any = |it: Trait| links().any(|at| blocks[at as usize].is(it));
        let is_counted = any(Trait::RefCounted) && !any(Trait::WeaklyHeld);
        links().for_each(|at| blocks[at as usize].mark_if(Trait::InCycle, is_counted));
        let birth = |at: BlockId| blocks[at as usize].birth;
        let holder_age =
            |&at: &BlockId| birth(holders[at as usize]).wrapping_sub(birth(start)) as i16;
        links().max_by_key(holder_age).unwrap_or(start)
    }

    /// The nodes of a list or a tree that point both ways are parts of one collection. None of
    /// them holds the next.
    fn mark_peers(&mut self) {
        let (holders, graph) = (&self.forest.holders, &mut *self.graph);
        let points_back = |graph: &Graph, id: BlockId| {
            let block = &graph.blocks[id as usize];
            !block.is(Trait::RefCounted)
                && !block.is(Trait::InCycle)
                && points_to(graph, id, holders[id as usize])
        };
        for (at, &id) in self.forest.order.iter().enumerate() {
            self.forest.prefetch(graph, at + AHEAD);
            let holder_id = holders[id as usize];
            if let Some(holder) = graph.blocks.get(holder_id as usize)
                && !holder.is(Trait::RefCounted)
                && (holder.is(Trait::Peer) || holder.size == graph.blocks[id as usize].size)
                && points_back(graph, id)
            {
                graph.blocks[id as usize].mark(Trait::Peer);
            }
        }
    }
}
