//! Names a scan's nodes, and merges those that are shown alike.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use memprof_runtime::raw::{DomainId, HeldBlocks, RootKind, Scan, SiteId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Amount, Node, Tree, roots};
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::types::{BlockType, Shape};

struct Builder<'a> {
    nodes: Vec<Node<'a>>,
    /// Nodes by parent and identity.
    known: FxHashMap<(Option<usize>, u64), usize>,
}

pub(super) fn tree<'a>(profile: &'a Profile, scan: &'a Scan) -> Tree<'a> {
    let mut builder = Builder {
        nodes: Vec::new(),
        known: FxHashMap::default(),
    };
    // For each of the scan's nodes: where it went, and the static or thread-local above it.
    let mut places: Vec<(usize, u64)> = Vec::with_capacity(scan.nodes.len());
    for held in &scan.nodes {
        let root = &scan.roots[held.root as usize];
        let (holder, anchor) = held
            .parent
            .map(|at| places[at as usize])
            .unwrap_or_else(|| {
                let name = roots::name(profile, root, held.site);
                let identity = FxBuildHasher.hash_one(&name);
                let is_fixed = !matches!(root.kind, RootKind::Frame | RootKind::Register);
                let node = builder.node(None, identity, || Node {
                    name,
                    root: root.kind,
                    ..Node::default()
                });
                (node, if is_fixed { identity } else { 0 })
            });
        let block_type = held.site.and_then(|site| profile.site_type(site));
        let origin = held
            .site
            .map(|site| (domain(profile, site), profile.location(site)));
        let identity = FxBuildHasher.hash_one((anchor, block_type, origin));
        let at = builder
            .place(holder, identity, block_type)
            .unwrap_or_else(|holder| {
                builder.node(Some(holder), identity, || Node {
                    name: name(profile, held.site, block_type),
                    root: root.kind,
                    block_type,
                    ..Node::default()
                })
            });
        let is_c = origin.is_some_and(|(domain, _)| domain != DomainId::HOST);
        builder.nodes[at].own += amount(held, block_type.map(|it| it.shape), is_c);
        builder.nodes[at]
            .sites
            .extend(held.site.map(|site| (site, held.bytes)));
        places.push((at, anchor));
    }
    Tree {
        scan,
        nodes: add_up(builder.nodes),
    }
}

/// Sets [`Node::cut_off_from`].
pub(super) fn mark_cut_off(trees: &mut [Tree<'_>]) {
    let rooms = |tree: &Tree<'_>| {
        let is_room = |&at: &usize| tree.nodes[at].shape() == Some(Shape::ChannelBlock);
        let is_channel = |&at: &usize| tree.nodes[at].shape() == Some(Shape::Channel);
        let with_channel = |at| (at, tree.path(at).into_iter().rfind(is_channel));
        Vec::from_iter((0..tree.nodes.len()).filter(is_room).map(with_channel))
    };
    // By site, since a room that leaves a static for a stack gets another identity.
    let mut makers = FxHashMap::default();
    for tree in &*trees {
        for (room, channel) in rooms(tree) {
            if let Some(maker) = channel.and_then(|at| tree.nodes[at].site()) {
                makers.extend(tree.nodes[room].sites.iter().map(|it| (it.0, maker)));
            }
        }
    }
    for tree in trees {
        for (room, _) in rooms(tree).into_iter().filter(|it| it.1.is_none()) {
            let node = &mut tree.nodes[room];
            node.cut_off_from = node.site().and_then(|it| makers.get(&it).copied());
        }
    }
}

fn domain(profile: &Profile, site: SiteId) -> DomainId {
    profile.recording.sites[site.index()].place.domain
}

fn name(profile: &Profile, site: Option<SiteId>, block_type: Option<&BlockType>) -> String {
    match (block_type, site.map(|site| domain(profile, site))) {
        (Some(block_type), _) => block_type.to_string(),
        (None, None) => "[other blocks]".into(),
        (None, Some(DomainId::HOST)) => "[unknown type]".into(),
        (None, Some(domain)) => format!("[{}]", profile.recording.domains[domain.index()].name),
    }
}

/// The scan goes by what the words look like. The type says which reading is right, if any is.
fn amount(held: &HeldBlocks, shape: Option<Shape>, is_c: bool) -> Amount {
    let spare_bytes = match shape {
        Some(Shape::Vec | Shape::String | Shape::HashTable) => held.spare_bytes,
        Some(Shape::VecDeque) => held.ring_spare_bytes,
        None | Some(Shape::ChannelBlock) if !is_c => held.spare_bytes.min(held.ring_spare_bytes),
        _ => 0,
    };
    Amount {
        bytes: held.bytes,
        blocks: held.blocks,
        spare_bytes: spare_bytes
            .saturating_add(held.unsliced_bytes)
            .min(held.bytes),
        unsliced_bytes: held.unsliced_bytes.min(held.bytes),
        elements: held.elements,
        pinned_bytes: held.pinned_bytes,
        blocks_in_cycles: held.blocks_in_cycles,
    }
}

impl<'a> Builder<'a> {
    fn node(
        &mut self,
        parent: Option<usize>,
        identity: u64,
        new: impl FnOnce() -> Node<'a>,
    ) -> usize {
        *self.known.entry((parent, identity)).or_insert_with(|| {
            self.nodes.push(Node {
                parent,
                identity,
                ..new()
            });
            self.nodes.len() - 1
        })
    }

    /// The node that blocks under `holder` are a part of, or else the one that they hang under.
    fn place(
        &self,
        holder: usize,
        identity: u64,
        block_type: Option<&BlockType>,
    ) -> Result<usize, usize> {
        /// A stored profile can have chains of any length, and this search is made for each link.
        const DEEPEST: usize = 64;
        let chain = || std::iter::successors(Some(holder), |&at| self.nodes[at].parent);
        let above = &self.nodes[holder];
        if let Some(at) = chain()
            .take(DEEPEST)
            .find(|&at| self.nodes[at].identity == identity)
        {
            return Ok(at);
        }
        match (block_type.map(|it| it.shape), above.parent) {
            _ if chain().nth(DEEPEST).is_some() => Ok(holder),
            // The parts of a collection are linked to each other, and so are an executor's tasks.
            (Some(Shape::BTreeNode | Shape::ListNode | Shape::ChannelBlock), Some(outer))
                if above.block_type == block_type =>
            {
                Err(outer)
            }
            (Some(Shape::Task), Some(outer)) if above.shape() == Some(Shape::Task) => Err(outer),
            _ => Err(holder),
        }
    }
}

fn add_up(mut nodes: Vec<Node<'_>>) -> Vec<Node<'_>> {
    for at in (0..nodes.len()).rev() {
        let mut children = std::mem::take(&mut nodes[at].children);
        children.order_by_key(|&child| (Reverse(nodes[child].retained.bytes), child));
        let node = &mut nodes[at];
        node.children = children;
        node.sites
            .order_by_key(|&(site, bytes)| (Reverse(bytes), site));
        node.retained += node.own;
        if let (Some(parent), retained) = (node.parent, node.retained) {
            nodes[parent].retained += retained;
            nodes[parent].children.push(at);
        }
    }
    nodes
}
