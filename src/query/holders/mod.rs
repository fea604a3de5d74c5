//! What holds the heap: a scan as a tree with names, from the roots to the blocks.

mod build;
pub(crate) mod frames;
mod roots;
pub(crate) mod rows;

use memprof_runtime::raw::{Mode, RootKind, Scan, SiteId};

use super::figures::Metric;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::types::{BlockType, Shape};

/// One scan. Blocks of one type, line and chain of holders are one node.
pub(crate) struct Tree<'a> {
    /// When it was made, and whether it is partial.
    pub scan: &'a Scan,
    /// The roots have no parent. A parent comes before its children.
    pub nodes: Vec<Node<'a>>,
}

#[derive(Default)]
pub(crate) struct Node<'a> {
    pub parent: Option<usize>,
    /// The one that retains most comes first.
    pub children: Vec<usize>,
    /// A root's name, such as `static app::SENT`, or the type of the blocks.
    pub name: String,
    /// The kind of the root that it is, or hangs under.
    pub root: RootKind,
    pub block_type: Option<&'a BlockType>,
    /// The sites of the blocks with their bytes, largest first. All are shown as one line.
    pub sites: Vec<(SiteId, u64)>,
    /// Equal for the same holder in different scans, even if the way to it changes.
    pub identity: u64,
    /// If it is a channel's room without the channel: where another scan says that the channel was
    /// made. This scan came while it was being dropped. Only [`all`] can tell.
    pub cut_off_from: Option<SiteId>,
    pub own: Amount,
    /// With all that it holds.
    pub retained: Amount,
}

/// Sums over blocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub bytes: u64,
    pub blocks: u64,
    /// Capacity that holds no element, and bytes that no shared slice covers.
    pub spare_bytes: u64,
    /// The second of those.
    pub unsliced_bytes: u64,
    /// Of buffers and tables.
    pub elements: u64,
    /// The resident bytes that lie free beside the blocks.
    pub pinned_bytes: u64,
    pub blocks_in_cycles: u64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        for (sum, part) in [
            (&mut self.bytes, other.bytes),
            (&mut self.blocks, other.blocks),
            (&mut self.spare_bytes, other.spare_bytes),
            (&mut self.unsliced_bytes, other.unsliced_bytes),
            (&mut self.elements, other.elements),
            (&mut self.pinned_bytes, other.pinned_bytes),
            (&mut self.blocks_in_cycles, other.blocks_in_cycles),
        ] {
            *sum = sum.saturating_add(part);
        }
    }
}

/// Why the profile has no scan, and what to set, if it has none.
pub(crate) fn absent(profile: &Profile) -> Option<String> {
    let needs = || Some(format!("a scan needs {}", settings(profile)?));
    let why = profile.process.no_scans.clone().or_else(needs);
    why.filter(|_| profile.recording.scans.is_empty())
}

/// What to set for a scan. Absent if the run had asked for scans.
pub(crate) fn settings(profile: &Profile) -> Option<&'static str> {
    let has_asked = profile.process.no_scans.is_some() || !profile.recording.scans.is_empty();
    (!has_asked).then_some(match profile.recording.mode {
        Mode::Exact => "MEMPROF_HOLDERS=on",
        _ => "MEMPROF_MODE=exact and MEMPROF_HOLDERS=on",
    })
}

/// The fullest scan for the peak, and the last for what is live.
pub(crate) fn pick(scans: &[Scan], metric: Metric) -> Option<&Scan> {
    match metric {
        Metric::Peak => scans.iter().max_by_key(|scan| scan.bytes()),
        Metric::Live => scans.last(),
        Metric::Allocated | Metric::Allocations => None,
    }
}

/// The scan that stands for a metric, or why none does.
pub(crate) fn scan(profile: &Profile, metric: Metric) -> Result<&Scan, String> {
    pick(&profile.recording.scans, metric).ok_or_else(|| match absent(profile) {
        Some(why) => format!("there are no holders: {why}"),
        None => "holders are known for the metrics peak and live only".into(),
    })
}

pub(crate) fn tree(profile: &Profile, metric: Metric) -> Result<Tree<'_>, String> {
    Ok(build::tree(profile, scan(profile, metric)?))
}

/// Every scan, oldest first.
pub(crate) fn all(profile: &Profile) -> Vec<Tree<'_>> {
    let scans = profile.recording.scans.iter();
    let mut trees = Vec::from_iter(scans.map(|scan| build::tree(profile, scan)));
    build::mark_cut_off(&mut trees);
    trees
}

impl Node<'_> {
    /// The site that it is shown with. A root has none.
    pub(crate) fn site(&self) -> Option<SiteId> {
        Some(self.sites.first()?.0)
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        Some(self.block_type?.shape)
    }
}

impl<'a> Tree<'a> {
    /// The positions of the roots, the one that retains most first.
    pub(crate) fn roots(&self) -> Vec<usize> {
        let mut roots =
            Vec::from_iter((0..self.nodes.len()).filter(|&at| self.nodes[at].parent.is_none()));
        roots.order_by_key(|&at| std::cmp::Reverse(self.nodes[at].retained.bytes));
        roots
    }

    /// The positions from a node's root down to it.
    pub(crate) fn path(&self, node: usize) -> Vec<usize> {
        let mut path = Vec::from_iter(std::iter::successors(Some(node), |&at| {
            self.nodes[at].parent
        }));
        path.reverse();
        path
    }

    /// Whether a node, or one that holds it, [is cut off](Node::cut_off_from).
    pub(crate) fn is_cut_off(&self, node: usize) -> bool {
        self.path(node)
            .iter()
            .any(|&at| self.nodes[at].cut_off_from.is_some())
    }

    /// A node and all that it holds.
    pub(crate) fn below(&self, node: usize) -> impl Iterator<Item = &Node<'a>> {
        let mut pending = vec![node];
        std::iter::from_fn(move || {
            let node = &self.nodes[pending.pop()?];
            pending.extend(&node.children);
            Some(node)
        })
    }

    /// The node with the most bytes of its own, among `node` and what it holds.
    pub(crate) fn heaviest_below(&self, mut node: usize) -> usize {
        while let Some(&child) = self.nodes[node].children.first()
            && self.nodes[child].retained.bytes > self.nodes[node].own.bytes
        {
            node = child;
        }
        node
    }

    /// The sum of `part` over the nodes that have this identity.
    pub(crate) fn sum(&self, identity: u64, part: impl Fn(&Node<'a>) -> Amount) -> Amount {
        let mut sum = Amount::default();
        let nodes = self.nodes.iter().filter(|node| node.identity == identity);
        nodes.for_each(|node| sum += part(node));
        sum
    }
}
