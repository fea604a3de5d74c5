//! Sums the blocks by site and chain of holders, in a bounded number of nodes.

use super::blocks::{Block, BlockId, Trait};
use super::graph::{Graph, SourceId};
use super::ownership::{AHEAD, Forest, NOBODY};
use super::usage::Usage;
use crate::data::heap::{HeldBlocks, Root, RootKind};
use crate::data::limits::SCAN_NODES;
use crate::data::raw::SiteId;
use crate::ledger::LEDGER;
use crate::store::{Scratch, mix};
use crate::sys::{self, inspect::memory::PAGE};
use std::collections::HashMap;

/// A block that retains this share of the heap keeps its own site and place.
const HEAVY_SHARE: f32 = 0.002;
/// Marks a position among the roots, where one among the nodes is expected.
const ROOT: u32 = 1 << 31;

/// How much is told apart.
#[derive(Clone, Copy)]
struct Detail {
    /// Sites of light blocks count as one if their scopes and this many innermost frames are equal.
    frames: usize,
    /// The longest chain of light blocks, and of all. Further blocks stand beside the last.
    light_depth: u8,
    depth: u8,
}

/// The first that fits is used.
const DETAILS: [Detail; 7] = {
    const fn detail(frames: usize, light_depth: u8, depth: u8) -> Detail {
        Detail {
            frames,
            light_depth,
            depth,
        }
    }
    [
        detail(usize::MAX, 32, 32),
        detail(24, 8, 32),
        detail(12, 3, 32),
        detail(8, 1, 32),
        detail(8, 1, 4),
        detail(0, 1, 16),
        detail(0, 1, 1),
    ]
};

/// What building needs to know of a node.
#[derive(Clone, Copy)]
struct Shape {
    /// A node, or a root.
    holder: u32,
    class: u64,
    depth: u8,
    light_depth: u8,
}

struct Builder {
    detail: Detail,
    roots: Vec<Root>,
    root_ids: HashMap<Root, u32>,
    nodes: Vec<HeldBlocks>,
    shapes: Vec<Shape>,
    children: HashMap<(u32, u64), u32>,
    /// PERF: what `children` gave lately, since hashing would take a third of the scan.
    recent: Vec<(u32, u64, u32)>,
    /// By site, or zero if it is not worked out yet.
    classes: Scratch<u64>,
}

/// `root_of` describes a source that is no block, or `NOBODY`.
pub(super) fn summarise(
    graph: &mut Graph,
    forest: &Forest,
    usage: &Usage,
    root_of: impl Fn(SourceId) -> Root,
) -> Option<(Vec<Root>, Vec<HeldBlocks>)> {
    mark_heavy(graph, forest)?;
    let mut places = Scratch::filled(graph.blocks.len(), 0)?;
    let mut builder = DETAILS.into_iter().find_map(|detail| {
        let mut builder = Builder::new(detail)?;
        builder
            .place_all(graph, forest, &root_of, &mut places)
            .map(|()| builder)
    })?;
    let mut gap_before = 0;
    for (id, block) in graph.blocks.iter().enumerate() {
        let gap = graph
            .blocks
            .get(id + 1)
            .map_or(0, |next| resident_gap(block, next));
        if !block.is(Trait::Uncounted) {
            let node = &mut builder.nodes[places[id] as usize];
            node.blocks += 1;
            node.bytes += block.size as u64;
            node.pinned_bytes += (gap_before + gap) / 2;
            node.blocks_in_cycles += u64::from(block.is(Trait::InCycle));
            usage.prefetch_header(graph, id + AHEAD);
            usage.count(graph, id as BlockId, node);
        }
        gap_before = gap;
    }
    builder.nodes.shrink_to_fit();
    Some((builder.roots, builder.nodes))
}

fn mark_heavy(graph: &mut Graph, forest: &Forest) -> Option<()> {
    let mut retained = Scratch::filled(graph.blocks.len(), 0_u32)?;
    let total: usize = graph.blocks.iter().map(|block| block.size).sum();
    // In units that make the whole heap fit.
    let unit = total / (u32::MAX as usize / 2) + 1;
    for (at, &id) in forest.order.iter().enumerate().rev() {
        forest.prefetch(graph, at.wrapping_sub(AHEAD));
        let block = &mut graph.blocks[id as usize];
        let units = retained[id as usize] + block.size.div_ceil(unit) as u32;
        block.mark_if(
            Trait::Heavy,
            units as f32 >= (total / unit) as f32 * HEAVY_SHARE,
        );
        if let Some(of_holder) = retained.get_mut(forest.holders[id as usize] as usize) {
            *of_holder += units;
        }
    }
    Some(())
}

/// The resident bytes between two blocks, which the allocator cannot give back past them.
fn resident_gap(block: &Block, next: &Block) -> u64 {
    /// Below the first is the allocator's overhead. Past the second lies another mapping.
    const GAPS: std::ops::Range<usize> = 128..1 << 20;
    match next.start - block.end() {
        gap if !GAPS.contains(&gap) => 0,
        gap if gap < PAGE => gap as u64,
        gap => sys::absent_bytes(block.end(), gap).map_or(0, |absent| gap as u64 - absent),
    }
}

impl Builder {
    fn new(detail: Detail) -> Option<Self> {
        Some(Self {
            detail,
            roots: Vec::new(),
            root_ids: HashMap::new(),
            nodes: Vec::new(),
            shapes: Vec::new(),
            children: HashMap::new(),
            recent: vec![(u32::MAX, 0, 0); 1024],
            classes: Scratch::filled(LEDGER.catalog.site_count() as usize, 0)?,
        })
    }

    /// `None` if there are too many nodes.
    fn place_all(
        &mut self,
        graph: &Graph,
        forest: &Forest,
        root_of: &impl Fn(SourceId) -> Root,
        places: &mut [u32],
    ) -> Option<()> {
        let mut of_nobody = None;
        for (at, &id) in forest.order.iter().enumerate() {
            forest.prefetch(graph, at + AHEAD);
            let (block, source) = (&graph.blocks[id as usize], forest.holders[id as usize]);
            let holder = match places.get(source as usize) {
                None if source == NOBODY => {
                    *of_nobody.get_or_insert_with(|| self.root(root_of(NOBODY)))
                }
                None if self.detail.frames == 0 && !block.is(Trait::Heavy) => self.root(Root {
                    kind: RootKind::Others,
                    ..Root::default()
                }),
                None => self.root(root_of(source)),
                Some(&node) if block.is(Trait::Peer) => {
                    self.shape(node).map_or(node, |it| it.holder)
                }
                Some(&node) => node,
            };
            // memprof's own blocks pass on what they hold.
            places[id as usize] = match block.is(Trait::Uncounted) {
                true => holder,
                false => self.node(holder, block)?,
            };
        }
        Some(())
    }

    fn root(&mut self, root: Root) -> u32 {
        let id = self.root_ids.entry(root).or_insert_with(|| {
            self.roots.push(root);
            self.roots.len() as u32 - 1
        });
        *id | ROOT
    }

    fn shape(&self, node: u32) -> Option<&Shape> {
        self.shapes.get(node as usize)
    }

    /// What tells a block's node from its siblings, and the site that it is shown with.
    fn class(&mut self, block: &Block) -> (u64, Option<SiteId>) {
        let (frames, catalog) = (self.detail.frames, &LEDGER.catalog);
        match block.site() {
            Some(site) if block.is(Trait::Heavy) || frames == usize::MAX => {
                (site.0.into(), Some(site))
            }
            Some(site) if frames > 0 => {
                let class = &mut self.classes[site.index()];
                if let (0, Some(place)) = (*class, catalog.place(site)) {
                    let innermost = catalog.frames(place.stack).take(frames);
                    *class = innermost.fold(
                        mix(mix(0, place.domain.0.into()), place.path.0.into()),
                        |hash, it| mix(hash, it.0.into()),
                    );
                }
                (*class, Some(site))
            }
            _ => (u64::MAX, None),
        }
    }

    #[inline]
    fn node(&mut self, holder: u32, block: &Block) -> Option<u32> {
        let (class, site) = self.class(block);
        let at = mix(class, holder.into()) as usize % self.recent.len();
        if (self.recent[at].0, self.recent[at].1) != (holder, class) {
            let node = self.find_or_add(holder, class, site, block.is(Trait::Heavy))?;
            self.recent[at] = (holder, class, node);
        }
        Some(self.recent[at].2)
    }

    fn find_or_add(
        &mut self,
        holder: u32,
        class: u64,
        site: Option<SiteId>,
        is_heavy: bool,
    ) -> Option<u32> {
        if let Some(&node) = self.children.get(&(holder, class)) {
            return Some(node);
        }
        // A list or a tree of one site is one node, however deep it goes.
        let mut chain = std::iter::successors(Some(holder), |&node| Some(self.shape(node)?.holder));
        if let Some(node) = chain.find(|&node| self.shape(node).is_some_and(|it| it.class == class))
        {
            return Some(node);
        }
        let above = self.shape(holder).copied();
        let (depth, light_depth) = above.map_or((1, 1), |it| (it.depth + 1, it.light_depth + 1));
        let light_depth = if is_heavy { 0 } else { light_depth };
        if depth > self.detail.depth || light_depth > self.detail.light_depth {
            return self.find_or_add(above?.holder, class, site, is_heavy);
        }
        // The least detail always fits: it has a node for each heavy site, and few others.
        if self.nodes.len() >= SCAN_NODES && (self.detail.frames, self.detail.depth) != (0, 1) {
            return None;
        }
        self.nodes.push(HeldBlocks {
            root: above.map_or(holder & !ROOT, |_| self.nodes[holder as usize].root),
            parent: above.map(|_| holder),
            site,
            ..HeldBlocks::default()
        });
        self.shapes.push(Shape {
            holder,
            class,
            depth,
            light_depth,
        });
        self.children
            .insert((holder, class), self.nodes.len() as u32 - 1);
        Some(self.nodes.len() as u32 - 1)
    }
}
