//! The findings that need a scan, and the holders of the others.

pub(super) mod backlog;
mod growth;
pub(super) mod spare_capacity;
pub(super) mod unreachable;

use memprof_runtime::raw::{RootKind, SiteId};
use serde::Serialize;

use super::search::Search;
use super::{Finding, FindingKind as Kind, Stake};
use crate::profile::{Profile, names::Origin};
use crate::query::holders::{Node, Tree};
use crate::query::sites::{self, Location};

/// What keeps a finding's blocks alive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Holder {
    pub root: String,
    #[serde(skip)]
    pub root_kind: RootKind,
    /// When the scan was made that the chain is from.
    #[serde(skip)]
    pub scan_ns: u64,
    /// That of the link to change.
    #[serde(rename = "type")]
    pub block_type: Option<String>,
    /// From the root to the blocks.
    pub path: Vec<Link>,
    /// The position in `path` of the link to change.
    #[serde(skip)]
    pub blamed: usize,
}

/// Blocks that hold the next link's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Link {
    #[serde(rename = "type")]
    pub block_type: Option<String>,
    /// Where they were made.
    #[serde(flatten)]
    pub location: Location,
    pub blocks: u64,
    pub retained_bytes: u64,
}

impl Holder {
    /// The chain to the blocks `end`, of which `blamed` is a link.
    fn new(profile: &Profile, tree: &Tree<'_>, blamed: usize, end: usize) -> Self {
        let chain = tree.path(end);
        let link = |node: &Node<'_>| Link {
            block_type: node.block_type.map(ToString::to_string),
            location: sites::location(profile, node.site().unwrap_or(SiteId(u32::MAX))),
            blocks: node.own.blocks,
            retained_bytes: node.retained.bytes,
        };
        let (mut path, mut blamed_link) = (Vec::new(), 0);
        for &at in &chain[1..] {
            let node = &tree.nodes[at];
            if at == blamed {
                blamed_link = path.len();
            }
            path.extend(node.cut_off_from.map(|maker| Link {
                location: sites::location(profile, maker),
                blocks: 1,
                ..link(node)
            }));
            path.push(link(node));
        }
        Self {
            root: tree.nodes[chain[0]].name.clone(),
            scan_ns: tree.scan.time_ns,
            root_kind: tree.nodes[chain[0]].root,
            block_type: link(&tree.nodes[blamed]).block_type,
            path,
            blamed: blamed_link,
        }
    }

    /// Whether the link to change is another than the blocks themselves.
    fn blames_a_keeper(&self) -> bool {
        self.blamed + 1 < self.path.len()
    }

    /// Where the link to change was made.
    pub(crate) fn location(&self) -> Option<&Location> {
        Some(&self.path.get(self.blamed)?.location)
    }

    /// `Vec<app::Order> in static app::ORDERS`.
    pub(crate) fn place(&self) -> String {
        let what = self.block_type.as_deref().unwrap_or("blocks");
        match self.root.strip_prefix("stack of") {
            Some(owner) => format!("{what} on the stack of{owner}"),
            None => format!("{what} in {}", self.root),
        }
    }

    /// Whether both are one collection, which may be filled at several lines.
    fn is_same(&self, other: &Self) -> bool {
        let types = |it: &Self| {
            Vec::from_iter(
                it.path
                    .iter()
                    .take(it.blamed + 1)
                    .map(|it| it.block_type.clone()),
            )
        };
        self.root == other.root
            && types(self) == types(other)
            && (self.block_type.is_some() || self.location() == other.location())
    }
}

/// Whether the user's own code made a node's blocks.
fn is_own(profile: &Profile, node: &Node<'_>) -> bool {
    node.site()
        .is_some_and(|site| profile.location(site).origin == Origin::Own)
}

/// The sites of a node's blocks, and of all that they hold.
fn sites_below<'a>(tree: &'a Tree<'_>, node: usize) -> impl Iterator<Item = SiteId> + 'a {
    tree.below(node)
        .flat_map(|node| &node.sites)
        .map(|&(site, _)| site)
}

/// The nodes that have blocks of these sites, which are in order, with the bytes of those.
fn nodes_of<'a>(
    tree: &'a Tree<'_>,
    sites: &'a [SiteId],
) -> impl Iterator<Item = (usize, u64)> + 'a {
    let bytes = |node: &Node<'_>| {
        let matching = node
            .sites
            .iter()
            .filter(|(site, _)| sites.binary_search(site).is_ok());
        matching.fold(0, |sum, &(_, bytes)| bytes.saturating_add(sum))
    };
    tree.nodes
        .iter()
        .map(bytes)
        .enumerate()
        .filter(|&(_, bytes)| bytes > 0)
}

fn bytes_of(tree: &Tree<'_>, sites: &[SiteId]) -> u64 {
    nodes_of(tree, sites).fold(0, |sum, (_, bytes)| bytes.saturating_add(sum))
}

/// Whether the scan has most of a finding's blocks in a channel that was being dropped.
fn is_cut_off(tree: &Tree<'_>, finding: &Finding) -> bool {
    let largest = nodes_of(tree, &finding.sites).max_by_key(|it| it.1);
    largest.is_some_and(|(node, _)| tree.is_cut_off(node))
}

impl Search<'_> {
    /// A finding that is shown at the line of `shown`, about the blocks below `blamed`.
    fn about_holder(
        &self,
        tree: &Tree<'_>,
        [blamed, end, shown]: [usize; 3],
        bytes: u64,
    ) -> Option<Finding> {
        let shown = &tree.nodes[shown];
        let site = shown.cut_off_from.or(shown.site())?;
        let domain = self.profile.recording.sites[site.index()].place.domain;
        let sites = [site].into_iter().chain(sites_below(tree, blamed));
        Some(Finding {
            holder: Some(Holder::new(self.profile, tree, blamed, end)),
            ..self
                .finding(domain, Stake::Bytes(bytes))
                .at(self.profile, sites)
        })
    }
}

/// Gives findings their holders, and leaves one finding for each holder.
pub(super) fn explain(
    profile: &Profile,
    scans: &[Tree<'_>],
    findings: Vec<Finding>,
) -> Vec<Finding> {
    let mut explained = Vec::new();
    for mut finding in findings {
        match finding.kind {
            Kind::Growth => explained.extend(growth::by_holder(profile, scans, finding)),
            // These are about blocks that come and go.
            Kind::Churn | Kind::Regrowth => explained.push(finding),
            _ => {
                finding.holder = finding
                    .holder
                    .take()
                    .or_else(|| main_holder(profile, scans, &finding));
                explained.push(finding);
            }
        }
    }
    let findings = growth::merge(profile, explained);
    let mut kept = Vec::new();
    for finding in findings
        .iter()
        .filter(|it| !findings.iter().any(|cause| explains(cause, it)))
    {
        let mut finding = finding.clone();
        let hidden = findings.iter().filter(|it| explains(&finding, it));
        let hidden = |kind| {
            hidden
                .clone()
                .filter(|it| it.kind == kind)
                .max_by_key(|it| it.stake())
        };
        let (growth, spare) = (hidden(Kind::Growth), hidden(Kind::SpareCapacity));
        match (finding.kind, growth, spare) {
            (Kind::SpareCapacity, Some(growth), _) => {
                finding.evidence +=
                    &format!("; it kept growing during the run: {}", growth.evidence);
                finding.advice += ". If the number of these blocks should not grow at all, it is a leak too: remove them when they are done with";
            }
            (Kind::Unreachable, Some(_), _) => {
                finding.evidence += "; it kept growing during the run"
            }
            (Kind::Growth, _, Some(spare)) => finding.evidence += &format!("; {}", spare.evidence),
            _ => {}
        }
        kept.push(finding);
    }
    kept
}

/// The chain to most of a finding's blocks, in the scan that has most of them.
fn main_holder(profile: &Profile, scans: &[Tree<'_>], finding: &Finding) -> Option<Holder> {
    let tree = scans
        .iter()
        .max_by_key(|tree| bytes_of(tree, &finding.sites))?;
    let (node, _) = nodes_of(tree, &finding.sites).max_by_key(|&(_, bytes)| bytes)?;
    (tree.nodes[node].root != RootKind::Unknown).then(|| Holder::new(profile, tree, node, node))
}

/// Whether `other` is about the same blocks as `cause`, and says less of them.
fn explains(cause: &Finding, other: &Finding) -> bool {
    let is_symptom = match (cause.kind, other.kind) {
        (Kind::Unreachable, Kind::Growth) => other
            .holder
            .as_ref()
            .is_none_or(|it| it.root == "[unreachable]"),
        // A queue that emptied again is no leak. One that only fills is.
        (Kind::Backlog, Kind::Growth) => backlog::has_drained(cause),
        (Kind::Growth, Kind::Backlog) => !backlog::has_drained(other),
        (Kind::Backlog, Kind::SpareCapacity) => true,
        // A cache that is still filling grows like a leak. If it is mostly empty, that comes first.
        // But copying slices would only make a leak of them slower.
        (Kind::SpareCapacity, Kind::Growth) => {
            !spare_capacity::is_of_slices(cause) && cause.stake() >= other.stake() / 2
        }
        (Kind::Growth, Kind::SpareCapacity) => spare_capacity::is_of_slices(other),
        (
            Kind::Growth | Kind::Unreachable | Kind::Backlog | Kind::SpareCapacity,
            Kind::Regrowth | Kind::SmallBlocks | Kind::Untouched,
        ) => cause.holder.is_some(),
        _ => false,
    };
    is_symptom
        && other
            .sites
            .iter()
            .any(|site| cause.sites.binary_search(site).is_ok())
}
