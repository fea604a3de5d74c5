//! A vote on which places in a block are fields, and which are padding that was copied along.
//!
//! The target of a stale pointer always has its true holder too. So a place whose pointers are
//! often the only ones to their targets is a field. Places are compared across all blocks with
//! elements of one size.

use super::blocks::BlockId;
use super::graph::{Edge, Graph, Link, Lookahead, Standing};
use super::usage::Usage;
use crate::store::{Scratch, mix};

const PLACES: usize = 1 << 15;

pub(super) struct Fields<'a> {
    usage: &'a Usage,
    /// By the hash of a place: its pointers, and those that are alone.
    votes: Scratch<(u32, u32)>,
}

impl<'a> Fields<'a> {
    pub(super) fn vote(graph: &Graph, usage: &'a Usage) -> Option<Self> {
        let votes = Scratch::filled(PLACES.min(graph.blocks.len() * 16 + 1), (0, 0))?;
        let mut fields = Self { usage, votes };
        let used = |source| {
            graph
                .edges(source)
                .filter(|edge| edge.standing == Standing::Used)
        };
        let sources = 0..graph.blocks.len() as BlockId;
        let mut pointers = Scratch::filled(graph.blocks.len(), 0_u8)?;
        for edge in sources.clone().flat_map(used) {
            let count = &mut pointers[edge.target as usize];
            *count = count.saturating_add(1);
        }
        let mut ahead = Lookahead::default();
        for source in sources {
            for edge in used(source) {
                ahead.keep_ahead_of(graph, &edge, |target| graph.blocks.prefetch(target));
                let place = fields.place(graph, source, &edge);
                let (all, alone) = &mut fields.votes[place];
                *all += 1;
                *alone += u32::from(pointers[edge.target as usize] == 1);
            }
        }
        Some(fields)
    }

    #[inline]
    fn place(&self, graph: &Graph, source: BlockId, edge: &Edge) -> usize {
        let (stride, may_be_empty) = self.usage.stride(graph, source);
        let kind = match edge.link {
            // A number before a stale pointer can pass for a capacity, but gives another size.
            Link::Buffer { capacity, .. } => {
                3 + graph.blocks[edge.target as usize].size as u64 / u64::from(capacity)
            }
            Link::Table { .. } => 1,
            Link::Start | Link::Slice { .. } => 2,
            Link::Interior | Link::Guess => 3,
        };
        let offset = edge.offset as usize * 8 % stride.max(1);
        let kind = kind << 1 | u64::from(may_be_empty);
        mix(mix(kind, stride as u64), offset as u64) as usize % self.votes.len()
    }

    /// From 0, for a pointer in what is surely a field, to 3.
    #[inline]
    pub(super) fn doubt(&self, graph: &Graph, source: BlockId, edge: &Edge) -> u32 {
        let (all, alone) = self.votes[self.place(graph, source, edge)];
        match (u64::from(alone) + 1) * 100 / (u64::from(all) + 2) {
            50.. => 0,
            20.. => 1,
            5.. => 2,
            _ => 3,
        }
    }
}
