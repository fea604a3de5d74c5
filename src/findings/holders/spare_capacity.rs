//! Blocks that stay mostly empty: a table that never shrinks, short strings in large buffers, or
//! small slices that keep large blocks.

use memprof_runtime::raw::RootKind;

use crate::base::order::{Order, distinct};
use crate::base::units;
use crate::findings::Finding;
use crate::findings::search::Search;
use crate::profile::types::Shape;
use crate::query::holders::{Amount, Tree};

/// This many blocks are not all caught at a bad moment.
const MANY_BLOCKS: u64 = 64;

/// Doubling leaves up to half of a buffer spare, and a little more of a table.
fn is_wasteful(amount: &Amount) -> bool {
    amount.blocks > 0 && amount.spare_bytes >= amount.bytes - amount.bytes / 4
}

pub(in crate::findings) fn find(search: &Search<'_>) -> Vec<Finding> {
    let nodes = search.scans.iter().flat_map(|tree| &tree.nodes);
    let nodes =
        nodes.filter(|node| !matches!(node.root, RootKind::Unreachable | RootKind::Unknown));
    let suspects = nodes
        .filter(|node| node.own.spare_bytes >= search.limits.spare_bytes && is_wasteful(&node.own));
    let suspects = distinct(suspects.map(|node| node.identity));
    let mut found = Vec::from_iter(suspects.into_iter().filter_map(|it| judge(search, it)));
    // The same blocks can have had another holder for a while.
    found.order_by_key(|it| (it.site.clone(), std::cmp::Reverse(it.stake())));
    found.dedup_by(|smaller, first| smaller.sites.iter().any(|it| first.sites.contains(it)));
    found
}

fn judge(search: &Search<'_>, identity: u64) -> Option<Finding> {
    let recording = &search.profile.recording;
    let amounts = Vec::from_iter(
        search
            .scans
            .iter()
            .map(|tree| (tree, tree.sum(identity, |it| it.own))),
    );
    let most = amounts.iter().map(|(_, amount)| amount.bytes).max()?;
    let seen = Vec::from_iter(
        amounts
            .iter()
            .filter(|(_, amount)| amount.bytes >= most / 2),
    );
    // Room that was reserved and then filled was needed, and so was a buffer that is filled again.
    let spells = Vec::from_iter(seen.chunk_by(|a, b| is_wasteful(&a.1) == is_wasteful(&b.1)));
    let last = spells
        .last()
        .filter(|last| is_wasteful(&last[0].1) && spells.len() <= 4)?;
    let &&(tree, amount) = last
        .iter()
        .max_by_key(|(tree, amount)| (amount.spare_bytes, !tree.scan.at_exit))?;
    let lasted_ns = last[last.len() - 1]
        .0
        .scan
        .time_ns
        .saturating_sub(last[0].0.scan.time_ns);
    let used = |amount: &Amount| amount.bytes - amount.spare_bytes;
    let is_filling =
        used(&last[last.len() - 1].1) > used(&last[0].1).saturating_add(amount.bytes / 20);
    let lasts = amount.blocks >= MANY_BLOCKS || lasted_ns > recording.taken_ns / 10 && !is_filling;
    if !lasts || (amount.spare_bytes as f64) < 2.0 * search.limits.share * tree.scan.bytes() as f64
    {
        return None;
    }
    let same = (0..tree.nodes.len()).filter(|&at| tree.nodes[at].identity == identity);
    let end = same.max_by_key(|&at| tree.nodes[at].own.spare_bytes)?;
    let node = &tree.nodes[end];
    let (size, in_use) = (units::bytes(amount.bytes), units::bytes(used(&amount)));
    let each = |bytes: u64| units::bytes(bytes / amount.blocks);
    let (blamed, evidence, advice) = if amount.unsliced_bytes > amount.spare_bytes / 2 {
        let keeper = keeper_of_slices(search, tree, end);
        let made_at = search.profile.location(node.site()?);
        (
            keeper,
            format!(
                "{in_use} of slices in {} keep {size} alive: {} made at {made_at}",
                tree.nodes[keeper].name,
                units::counted(amount.blocks, "block")
            ),
            "copy a small slice before you keep it, as Bytes::copy_from_slice does; that costs an allocation, and lets the large block go",
        )
    } else if spells.len() > 1
        || node.shape() == Some(Shape::HashTable) && amount.blocks < MANY_BLOCKS
    {
        let entries = match node.shape() {
            Some(Shape::VecDeque) => in_use,
            _ => units::counted(amount.elements, "element"),
        };
        (
            end,
            format!("{} has {entries} in {size}", node.name),
            "a collection keeps its capacity when it is emptied; call shrink_to_fit where you remove from it, once most is spare; it then has to grow again at the next spike",
        )
    } else {
        (
            end,
            format!(
                "{} of {} use {} of {} on average",
                units::counted(amount.blocks, "block"),
                node.name,
                each(used(&amount)),
                each(amount.bytes)
            ),
            "reserve only what is used, or call shrink_to_fit before you keep it; that costs a copy of the used part",
        )
    };
    let finding = search.about_holder(tree, [blamed, end, blamed], amount.spare_bytes)?;
    let figures = [
        ("used_bytes", used(&amount)),
        ("capacity_bytes", amount.bytes),
        ("blocks", amount.blocks),
    ];
    Some(
        figures
            .into_iter()
            .fold(finding.saying(evidence, advice), |it, (name, value)| {
                it.with_figure(name, value)
            }),
    )
}

pub(super) fn is_of_slices(finding: &Finding) -> bool {
    finding
        .holder
        .as_ref()
        .is_some_and(super::Holder::blames_a_keeper)
}

/// The nearest collection above a sliced block, of the user's own if there is one. Between them is the
/// block's count of references.
fn keeper_of_slices(search: &Search<'_>, tree: &Tree<'_>, block: usize) -> usize {
    let path = tree.path(block);
    let above = path[1..path.len() - 1].iter().rev().copied();
    let is_count = |&at: &usize| {
        let (own, sliced) = (tree.nodes[at].own, tree.nodes[block].own);
        own.blocks == sliced.blocks && own.bytes / own.blocks.max(1) <= 128
    };
    let mut keepers = above.filter(|at| !is_count(at));
    let own = keepers
        .clone()
        .find(|&at| super::is_own(search.profile, &tree.nodes[at]));
    own.or_else(|| keepers.next()).unwrap_or(block)
}
