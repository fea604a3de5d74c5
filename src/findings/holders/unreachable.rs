//! Blocks that no root leads to, so that nothing can free them any more.

use memprof_runtime::raw::RootKind;

use super::{nodes_of, sites_below};
use crate::base::units;
use crate::findings::Finding;
use crate::findings::search::Search;
use crate::profile::names::Origin;
use crate::profile::types::Shape;
use crate::query::figures::total;
use crate::query::holders::Tree;

pub(in crate::findings) fn find(search: &Search<'_>) -> Vec<Finding> {
    // What is unreachable stays so. The last scan that saw everything has all of it.
    let mut whole = search
        .scans
        .iter()
        .rev()
        .filter(|tree| tree.scan.partial.is_none());
    let Some(last) = whole.next() else {
        return Vec::new();
    };
    let before = whole.next().filter(|_| last.scan.at_exit);
    let mut findings = Vec::new();
    for node in lost(last) {
        // On its way out a program may skip the drop of what it has used until then.
        match before.filter(|it| cycle(last, node).is_none() && was_in_use(it, last, node)) {
            None => findings.extend(judge(search, last, node)),
            Some(before) => {
                let same =
                    lost(before).find(|&at| before.nodes[at].identity == last.nodes[node].identity);
                findings.extend(same.and_then(|at| judge(search, before, at)));
            }
        }
    }
    findings
}

/// The nodes that nothing holds.
fn lost<'a>(tree: &'a Tree<'_>) -> impl Iterator<Item = usize> + 'a {
    let root = tree
        .nodes
        .iter()
        .find(|node| node.root == RootKind::Unreachable);
    root.into_iter().flat_map(|root| &root.children).copied()
}

fn was_in_use(before: &Tree<'_>, tree: &Tree<'_>, node: usize) -> bool {
    let mut sites = Vec::from_iter(sites_below(tree, node));
    sites.sort_unstable();
    let bytes = |is_lost: bool| {
        let nodes = nodes_of(before, &sites);
        let nodes =
            nodes.filter(|&(at, _)| (before.nodes[at].root == RootKind::Unreachable) == is_lost);
        total(nodes.map(|(_, bytes)| bytes))
    };
    bytes(false) > bytes(true).max(tree.nodes[node].retained.bytes / 4)
}

/// The last link of the cycle that starts at `node`, if one does.
fn cycle(tree: &Tree<'_>, node: usize) -> Option<usize> {
    let is_link = |at: &usize| tree.nodes[*at].own.blocks_in_cycles > 0;
    let next = |at: &usize| tree.nodes[*at].children.iter().copied().find(is_link);
    let links = Vec::from_iter(std::iter::successors(Some(node).filter(is_link), next));
    // The scan only saw words that look like counts.
    let is_counted = |&at: &usize| {
        tree.nodes[at]
            .shape()
            .is_none_or(|shape| matches!(shape, Shape::Shared | Shape::Channel | Shape::Task))
    };
    links
        .last()
        .copied()
        .filter(|_| links.iter().any(is_counted))
}

fn judge(search: &Search<'_>, tree: &Tree<'_>, first: usize) -> Option<Finding> {
    let (node, last_link) = (&tree.nodes[first], cycle(tree, first));
    let (bytes, blocks) = (node.retained.bytes, node.retained.blocks);
    let shown = last_link.unwrap_or(first);
    let location = search.profile.location(tree.nodes[shown].site()?);
    // Small things are leaked on purpose, but no cycle is.
    let is_own_cycle = last_link.is_some() && location.origin == Origin::Own;
    if bytes < search.limits.unreachable_bytes && !is_own_cycle {
        return None;
    }
    let end = last_link.unwrap_or(tree.heaviest_below(first));
    let finding = search.about_holder(tree, [first, end, shown], bytes)?;
    let amount = format!(
        "{} in {}",
        units::bytes(bytes),
        units::counted(blocks, "block")
    );
    let lost = format!("no static, thread-local, stack or register leads to {amount}");
    let (evidence, advice) = if last_link.is_some() {
        let links = tree
            .path(end)
            .into_iter()
            .skip(1)
            .map(|at| &*tree.nodes[at].name);
        let names = Vec::from_iter(links.chain([&*node.name])).join(" -> ");
        (
            format!("{lost}; they keep each other alive in the cycle {names}"),
            format!(
                "the last link of the cycle is made at {location}; make one of its references a Weak, or clear it when the work is done"
            ),
        )
    } else {
        let reads_c = search
            .profile
            .recording
            .domains
            .iter()
            .any(|it| it.interposed.is_some());
        let caveat = if reads_c {
            ""
        } else {
            "; if you gave them to C, add memprof::track_malloc!() so that its memory is read too"
        };
        let what = node
            .block_type
            .map_or(String::new(), |it| format!(", starting with {it}"));
        let advice = match finding.domain.as_str() {
            "host" => {
                "their drop never ran: look for mem::forget, leak, into_raw, ManuallyDrop, set_len or an arena that skips Drop"
            }
            _ => {
                "they were never freed: call the library's function that releases them, on every path"
            }
        };
        (format!("{lost}{what}"), format!("{advice}{caveat}"))
    };
    Some(
        finding
            .saying(evidence, advice)
            .with_figure("blocks", blocks),
    )
}
