//! The pointers that a scan found, packed: most take 8 bytes, and a collection's up to 20.

use super::blocks::{Block, BlockId, Trait};
use crate::store::Scratch;

/// What a pointer is in: a block, or past the blocks' ids a word of a root.
pub(super) type SourceId = u32;
/// Where an edge is in the graph.
pub(super) type EdgeId = u32;

/// What a pointer looks like, with the words around it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Link {
    /// To the start of its block.
    Start,
    /// Into it.
    Interior,
    /// To its end, or only a pointer without its highest bits.
    Guess,
    /// A `Vec`. If the next word could be a length too, it may be a `VecDeque` whose head is `len`.
    Buffer {
        capacity: u32,
        len: u32,
        ring_len: Option<u32>,
    },
    /// A hash table, with buckets of `stride` bytes. `items` is counted later.
    Table {
        buckets: u32,
        stride: u32,
        items: u32,
    },
    /// Followed by a length that fits the block.
    Slice { len: u32, is_at_start: bool },
}

impl Link {
    /// For a register, whose neighbours have nothing to do with it.
    pub(super) fn without_neighbours(self) -> Self {
        match self {
            Self::Buffer { .. }
            | Self::Slice {
                is_at_start: true, ..
            } => Self::Start,
            Self::Table { .. } | Self::Slice { .. } => Self::Interior,
            plain => plain,
        }
    }
}

/// Whether the place of a pointer is in use.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Used,
    Doubtful,
    /// It is probably left over. Only a block that nothing else holds hangs on it.
    Unused,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) id: EdgeId,
    pub(super) target: BlockId,
    /// In words, from the start of its source.
    pub(super) offset: u32,
    pub(super) standing: Standing,
    pub(super) link: Link,
}

const KIND_SHIFT: u32 = 29;
const STANDING_SHIFT: u32 = 30;
const OFFSETS: u32 = (1 << STANDING_SHIFT) - 1;
/// The words that an edge of each kind takes.
const LENGTHS: [u32; 8] = [2, 2, 2, 4, 5, 5, 3, 3];
const NO_RING: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Graph {
    pub(super) blocks: Scratch<Block>,
    /// Each source's first edge.
    firsts: Scratch<EdgeId>,
    /// For each edge: its kind and target, its standing and offset, and what its kind adds.
    words: Scratch<u32>,
    /// Whether pointers were left out, because there were too many.
    pub(super) is_cut: bool,
}

impl Graph {
    /// Later edges are this source's. The blocks come first, in order.
    pub(super) fn begin_source(&mut self) -> Option<()> {
        self.firsts.push(self.words.len().try_into().ok()?)
    }

    pub(super) fn sources(&self) -> SourceId {
        self.firsts.len() as SourceId
    }

    pub(super) fn is_block(&self, source: SourceId) -> bool {
        (source as usize) < self.blocks.len()
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        target: BlockId,
        offset: usize,
        standing: Standing,
        link: Link,
    ) -> Option<()> {
        /// Past 64 MiB, and this many words for each block, only a block's first pointer is kept.
        const WORDS_A_BLOCK: usize = 8;
        let is_full = self.words.len() > (16 << 20).max(self.blocks.len() * WORDS_A_BLOCK);
        let block = &mut self.blocks[target as usize];
        if is_full && block.is(Trait::PointedTo) {
            self.is_cut = true;
            return Some(());
        }
        block.mark(Trait::PointedTo);
        let (kind, [a, b, c]) = match link {
            Link::Start => (0, [0; 3]),
            Link::Interior => (1, [0; 3]),
            Link::Guess => (2, [0; 3]),
            Link::Buffer {
                capacity,
                len,
                ring_len,
            } => (
                3 + u32::from(ring_len.is_some()),
                [capacity, len, ring_len.unwrap_or(0)],
            ),
            Link::Table {
                buckets,
                stride,
                items,
            } => (5, [buckets, stride, items]),
            Link::Slice { len, is_at_start } => (6 + u32::from(is_at_start), [len, 0, 0]),
        };
        let place = (standing as u32) << STANDING_SHIFT | offset.min(OFFSETS as usize) as u32;
        let words = [kind << KIND_SHIFT | target, place, a, b, c];
        words[..LENGTHS[kind as usize] as usize]
            .iter()
            .try_for_each(|&word| self.words.push(word))
    }

    #[inline(always)]
    pub(super) fn edge(&self, id: EdgeId) -> Edge {
        let word = |at: u32| self.words[(id + at) as usize];
        let link = match word(0) >> KIND_SHIFT {
            0 => Link::Start,
            1 => Link::Interior,
            2 => Link::Guess,
            kind @ (3 | 4) => Link::Buffer {
                capacity: word(2),
                len: word(3),
                ring_len: (kind == 4).then(|| word(4)).filter(|&len| len != NO_RING),
            },
            5 => Link::Table {
                buckets: word(2),
                stride: word(3),
                items: word(4),
            },
            kind => Link::Slice {
                len: word(2),
                is_at_start: kind == 7,
            },
        };
        Edge {
            id,
            target: word(0) & ((1 << KIND_SHIFT) - 1),
            offset: word(1) & OFFSETS,
            standing: match word(1) >> STANDING_SHIFT {
                0 => Standing::Used,
                1 => Standing::Doubtful,
                _ => Standing::Unused,
            },
            link,
        }
    }

    /// A source's edges, for going through while the graph is changed.
    pub(super) fn cursor(&self, source: SourceId) -> Cursor {
        let first = |source: usize| self.firsts.get(source).copied();
        let all = self.words.len() as EdgeId;
        Cursor {
            next: first(source as usize).unwrap_or(all),
            end: first(source as usize + 1).unwrap_or(all),
        }
    }

    /// A source's edges, in the order of their offsets.
    pub(super) fn edges(&self, source: SourceId) -> impl Iterator<Item = Edge> + Clone {
        let mut cursor = self.cursor(source);
        std::iter::from_fn(move || cursor.next(self))
    }

    /// To be called with a source some steps before [`Self::prefetch_edges`] is.
    #[inline]
    pub(super) fn prefetch_source(&self, source: SourceId) {
        self.firsts.prefetch(source);
    }

    #[inline]
    pub(super) fn prefetch_edges(&self, source: SourceId) {
        self.words.prefetch(self.cursor(source).next);
    }

    #[inline]
    pub(super) fn prefetch_edge(&self, id: EdgeId) {
        self.words.prefetch(id);
    }

    pub(super) fn set_standing(&mut self, edge: &Edge, standing: Standing) {
        self.words[edge.id as usize + 1] = (standing as u32) << STANDING_SHIFT | edge.offset;
    }

    /// For a table.
    pub(super) fn set_items(&mut self, edge: &Edge, items: u32) {
        self.words[edge.id as usize + 4] = items;
    }

    /// For a buffer that has a `ring_len`.
    pub(super) fn rule_out_ring(&mut self, edge: &Edge) {
        self.words[edge.id as usize + 4] = NO_RING;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    next: EdgeId,
    end: EdgeId,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn next(&mut self, graph: &Graph) -> Option<Edge> {
        let edge = (self.next < self.end).then(|| graph.edge(self.next))?;
        self.next += LENGTHS[(graph.words[edge.id as usize] >> KIND_SHIFT) as usize];
        Some(edge)
    }
}

/// PERF: the targets of a source's edges lie anywhere, so a pass would wait for memory at each one.
/// This runs some edges ahead of the pass, and has their entries fetched.
#[derive(Default)]
pub(super) struct Lookahead(EdgeId);

impl Lookahead {
    /// For one source alone.
    pub(super) fn from(cursor: Cursor) -> Self {
        Self(cursor.next)
    }

    #[inline(always)]
    pub(super) fn keep_ahead_of(&mut self, graph: &Graph, edge: &Edge, fetch: impl Fn(BlockId)) {
        self.up_to(graph, edge.id.saturating_add(64), fetch);
    }

    #[inline(always)]
    pub(super) fn within(&mut self, graph: &Graph, cursor: Cursor, fetch: impl Fn(BlockId)) {
        self.up_to(graph, cursor.end.min(cursor.next.saturating_add(64)), fetch);
    }

    #[inline(always)]
    fn up_to(&mut self, graph: &Graph, end: EdgeId, fetch: impl Fn(BlockId)) {
        while let Some(word) = graph.words.get(self.0 as usize).filter(|_| self.0 < end) {
            fetch(word & ((1 << KIND_SHIFT) - 1));
            self.0 += LENGTHS[(word >> KIND_SHIFT) as usize];
        }
    }
}
