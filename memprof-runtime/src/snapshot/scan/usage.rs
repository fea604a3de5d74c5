//! Which part of each collection is in use. The pointers in the rest are left over.

use super::blocks::{self, Block, BlockId, Trait};
use super::graph::{Edge, EdgeId, Graph, Link, Lookahead, SourceId, Standing};
use super::layouts::REACH;
use super::window::{LONGEST, Window};
use crate::data::heap::HeldBlocks;
use crate::store::Scratch;

const NO_HEADER: EdgeId = EdgeId::MAX;

pub(super) struct Usage {
    /// For each block, the pointer that says how much of it is in use.
    headers: Scratch<EdgeId>,
    /// Headers that are longer as a `Vec` than the one that was chosen as a ring, in order.
    longer: Scratch<(BlockId, EdgeId)>,
    /// Blocks that shared slices keep alive, with the length of each slice, in order.
    slices: Scratch<(BlockId, u32)>,
}

impl Usage {
    /// Reads the control bytes of the hash tables, for which the program has to stand still.
    pub(super) fn of_tables(graph: &mut Graph, window: &mut Window) -> Option<Self> {
        let mut headers = Scratch::filled(graph.blocks.len(), NO_HEADER)?;
        for edge in (0..graph.sources()).flat_map(|source| graph.edges(source)) {
            if matches!(edge.link, Link::Table { .. }) {
                headers[edge.target as usize] = edge.id;
            }
        }
        let mut full = Scratch::default();
        for header in headers.iter_mut().filter(|header| **header != NO_HEADER) {
            if read_table(graph, &graph.edge(*header), window, &mut full).is_none() {
                *header = NO_HEADER;
            }
        }
        Some(Self {
            headers,
            longer: Scratch::default(),
            slices: Scratch::default(),
        })
    }

    /// Does the same for `Vec`s, `VecDeque`s and slices, from the pointers alone.
    pub(super) fn add_buffers(
        &mut self,
        graph: &mut Graph,
        first_on_stack: SourceId,
    ) -> Option<()> {
        (0..graph.blocks.len() as SourceId).for_each(|source| rule_out_rings(graph, source));
        let first_on_stack = graph
            .cursor(first_on_stack)
            .next(graph)
            .map_or(EdgeId::MAX, |it| it.id);
        // A header can itself lie in spare capacity, which the first round finds out.
        for _ in 0..2 {
            self.choose_headers(graph, first_on_stack)?;
            for (block, &header) in (0..).zip(self.headers.iter()) {
                // Most buffers are strings, and their headers need not even be fetched.
                if header != NO_HEADER && graph.edges(block).next().is_some() {
                    mark_elements(graph, &graph.edge(header));
                }
            }
        }
        for source in 0..graph.blocks.len() as SourceId {
            self.find_slices(graph, source)?;
        }
        self.slices.sort_unstable();
        Some(())
    }

    /// Old copies of a header lie about, above all on stacks. The longest is taken, so that no
    /// element counts as spare.
    fn choose_headers(&mut self, graph: &Graph, first_on_stack: EdgeId) -> Option<()> {
        let trust = |edge: &Edge| (edge.standing != Standing::Unused, edge.id < first_on_stack);
        let lens = |edge: &Edge| match edge.link {
            Link::Buffer { len, ring_len, .. } => (len, len.max(ring_len.unwrap_or(0))),
            _ => (u32::MAX, u32::MAX),
        };
        let all = (0..graph.sources()).flat_map(|source| graph.edges(source));
        let buffers = all.filter(|edge| matches!(edge.link, Link::Buffer { .. }));
        let merit = |edge: &Edge| (trust(edge), lens(edge).1);
        let mut ahead = Lookahead::default();
        for edge in buffers.clone() {
            ahead.keep_ahead_of(graph, &edge, |target| self.headers.prefetch(target));
            let header = &mut self.headers[edge.target as usize];
            if *header == NO_HEADER
                || *header != edge.id && merit(&edge) > merit(&graph.edge(*header))
            {
                *header = edge.id;
            }
        }
        self.longer.truncate(0);
        let mut ahead = Lookahead::default();
        for edge in buffers {
            ahead.keep_ahead_of(graph, &edge, |target| self.headers.prefetch(target));
            let chosen = graph.edge(self.headers[edge.target as usize]);
            if trust(&edge) == trust(&chosen) && lens(&edge).0 > lens(&chosen).0 {
                self.longer.push((edge.target, edge.id))?;
            }
        }
        self.longer.sort_unstable();
        Some(())
    }

    /// A shared slice, such as `Bytes`, is a pointer and a length beside a pointer to the owner.
    /// The owner is the block itself, if that counts references, or a small one that has all of it.
    fn find_slices(&mut self, graph: &Graph, source: SourceId) -> Option<()> {
        const LARGEST_OWNER: usize = 128;
        // Borrowed slices also lie side by side, and in small blocks, but they keep nothing alive.
        let is_whole = |edge: Edge, block: &Block| match edge.link {
            Link::Start | Link::Buffer { .. } => true,
            Link::Slice { len, is_at_start } => is_at_start && len as usize == block.size,
            _ => false,
        };
        let owns = |owner: BlockId, id: BlockId| {
            let block = &graph.blocks[id as usize];
            match owner == id {
                true => block.is(Trait::RefCounted),
                false => {
                    graph.blocks[owner as usize].size <= LARGEST_OWNER
                        && graph
                            .edges(owner)
                            .any(|edge| edge.target == id && is_whole(edge, block))
                }
            }
        };
        let (mut edges, mut before) = (graph.edges(source), None::<Edge>);
        while let Some(edge) = edges.next() {
            let target = &graph.blocks[edge.target as usize];
            if let Link::Slice { len, .. } = edge.link
                && edge.standing != Standing::Unused
                && (target.is(Trait::Opaque) || target.is(Trait::RefCounted))
                && before.into_iter().chain(edges.clone().next()).any(|other| {
                    other.offset.abs_diff(edge.offset) as usize <= REACH
                        && owns(other.target, edge.target)
                })
            {
                self.slices.push((edge.target, len))?;
            }
            before = Some(edge);
        }
        Some(())
    }

    /// The size of a collection's elements, or else that of the block, and whether it may be an
    /// empty ring, whose old elements read as those of a `Vec`.
    #[inline]
    pub(super) fn stride(&self, graph: &Graph, block: BlockId) -> (usize, bool) {
        let size = graph.blocks[block as usize].size;
        let header = Some(self.headers[block as usize]).filter(|&header| header != NO_HEADER);
        match header.map(|header| graph.edge(header).link) {
            Some(Link::Buffer {
                capacity, ring_len, ..
            }) => (size / capacity as usize, ring_len == Some(0)),
            Some(Link::Table { stride, .. }) => (stride as usize, false),
            _ => (size, false),
        }
    }

    #[inline]
    pub(super) fn prefetch_header(&self, graph: &Graph, block: usize) {
        let header = self
            .headers
            .get(block)
            .filter(|&&header| header != NO_HEADER);
        header.inspect(|&&header| graph.prefetch_edge(header));
    }

    /// Adds what is used and spare in a block to its node.
    pub(super) fn count(&self, graph: &Graph, block: BlockId, node: &mut HeldBlocks) {
        let size = graph.blocks[block as usize].size as u64;
        if let covered @ 1.. = of_block(&self.slices, block).map(u64::from).sum() {
            node.unsliced_bytes += size.saturating_sub(covered);
            return;
        }
        let header = Some(self.headers[block as usize]).filter(|&header| header != NO_HEADER);
        let (room, elements, ring_elements) = match header.map(|header| graph.edge(header).link) {
            Some(Link::Buffer {
                capacity,
                len,
                ring_len,
            }) => (capacity, len, ring_len.unwrap_or(len)),
            Some(Link::Table { buckets, items, .. }) => (buckets, items, items),
            _ => return,
        };
        let spare = |room: u32, used: u32| {
            (u128::from(size) * u128::from(room - used) / u128::from(room)) as u64
        };
        let longer = of_block(&self.longer, block).filter_map(|id| match graph.edge(id).link {
            Link::Buffer { capacity, len, .. } => Some((spare(capacity, len), len)),
            _ => None,
        });
        let (spare_bytes, elements) = longer.fold((spare(room, elements), elements), Ord::min);
        node.elements += u64::from(elements);
        node.spare_bytes += spare_bytes;
        node.ring_spare_bytes += spare(room, ring_elements);
    }
}

/// The values that a list in order has for a block.
fn of_block(list: &[(BlockId, u32)], block: BlockId) -> impl Iterator<Item = u32> {
    let rest = &list[list.partition_point(|entry| entry.0 < block)..];
    rest.iter()
        .take_while(move |entry| entry.0 == block)
        .map(|entry| entry.1)
}

/// Counts a table's items, and marks the pointers in its empty buckets. `None` if it is no table.
fn read_table(
    graph: &mut Graph,
    header: &Edge,
    window: &mut Window,
    full: &mut Scratch<u64>,
) -> Option<()> {
    const EMPTY: u8 = 0xff;
    const DELETED: u8 = 0x80;
    let Link::Table {
        buckets, stride, ..
    } = header.link
    else {
        return None;
    };
    let (buckets, stride) = (buckets as usize, stride as usize);
    let rest = &graph.blocks[header.target as usize..];
    let control = (buckets * stride).next_multiple_of(16);
    full.truncate(0);
    for first in (0..buckets).step_by(LONGEST) {
        let start = rest[0].start + control + first;
        let wanted = start..start + (buckets - first).min(LONGEST);
        for bytes in window
            .bytes(wanted, || blocks::horizon(rest, LONGEST))?
            .chunks(64)
        {
            if bytes.iter().any(|&byte| byte > DELETED && byte != EMPTY) {
                return None;
            }
            full.push(
                bytes
                    .iter()
                    .rfold(0, |bits, &byte| bits << 1 | u64::from(byte < DELETED)),
            )?;
        }
    }
    graph.set_items(header, full.iter().map(|bits| bits.count_ones()).sum());
    let mut cursor = graph.cursor(header.target);
    while let Some(edge) = cursor.next(graph) {
        // The first bucket is the one next to the control bytes.
        let bucket = control
            .checked_sub(edge.offset as usize * 8 + 1)
            .map(|below| below / stride);
        if !bucket.is_some_and(|at| at < buckets && full[at / 64] >> (at % 64) & 1 != 0) {
            graph.set_standing(&edge, Standing::Unused);
        }
    }
    Some(())
}

/// In a row of `Vec`s, the word after one's length is the next one's capacity.
fn rule_out_rings(graph: &mut Graph, source: SourceId) {
    let (mut cursor, mut before) = (graph.cursor(source), None::<Edge>);
    while let Some(edge) = cursor.next(graph) {
        if let Some(before) = before.replace(edge)
            && matches!(
                before.link,
                Link::Buffer {
                    ring_len: Some(_),
                    ..
                }
            )
            && matches!(edge.link, Link::Buffer { .. })
            && edge.offset == before.offset + 3
        {
            graph.rule_out_ring(&before);
        }
    }
}

/// Marks the pointers in a buffer by whether their element is in use.
fn mark_elements(graph: &mut Graph, header: &Edge) {
    let block = graph.blocks[header.target as usize];
    let Link::Buffer {
        capacity,
        len,
        ring_len,
    } = header.link
    else {
        return;
    };
    if block.is(Trait::Opaque) {
        return;
    }
    let (capacity, len) = (capacity as usize, len as usize);
    let element = |edge: &Edge| edge.offset as usize * 8 / (block.size / capacity).max(1);
    let ring_len = ring_len.unwrap_or(0) as usize;
    let is_in_ring = |element: usize| (element + capacity - len) % capacity < ring_len;
    // It is taken for a ring if most of the elements that only a ring would use have a pointer.
    let mut last = None;
    let telling = graph.edges(header.target).map(|edge| element(&edge));
    let telling = telling.filter(|&at| at >= len && is_in_ring(at) && last.replace(at) != Some(at));
    let is_ring = telling.count() * 2 > ring_len.min(capacity - len);
    let mut cursor = graph.cursor(header.target);
    while let Some(edge) = cursor.next(graph) {
        let standing = match element(&edge) {
            at if is_ring && is_in_ring(at) => Standing::Used,
            at if at >= len => Standing::Unused,
            _ if is_ring => Standing::Doubtful,
            _ => Standing::Used,
        };
        graph.set_standing(&edge, standing);
    }
}
