//! A queue that filled, because its producer was faster than its consumer.

use std::collections::{BTreeMap, BTreeSet};

use memprof_runtime::raw::Scan;

use super::{bytes_of, sites_below};
use crate::base::units;
use crate::findings::Finding;
use crate::findings::search::Search;
use crate::profile::types::Shape;
use crate::profile::{Profile, Reason};
use crate::query::figures::total;
use crate::query::holders::{Amount, Tree};

/// A few messages under way are no backlog, unless they are this many times `backlog-bytes`.
const FEW_BLOCKS: u64 = 256;
const LARGE_FACTOR: u64 = 16;
const TEARDOWN_NS: u64 = 1_000_000_000;

pub(super) fn has_drained(backlog: &Finding) -> bool {
    backlog.figures.contains_key("drained_ns")
}

/// The channel that `node` is, or is the room of.
pub(super) fn channel_of(tree: &Tree<'_>, node: usize) -> Option<usize> {
    let is_part = |&at: &usize| {
        matches!(
            tree.nodes[at].shape(),
            Some(Shape::Channel | Shape::ChannelBlock)
        )
    };
    let parts = std::iter::successors(Some(node), |&at| tree.nodes[at].parent);
    parts.take_while(is_part).last()
}

/// What a queue has in it.
fn waiting(queue: Amount) -> u64 {
    queue.bytes.saturating_sub(queue.spare_bytes)
}

/// A queue that `main` drops on its way out has not drained. The last scan before the exit can
/// catch that.
pub(in crate::findings) fn may_be_of_teardown(profile: &Profile, scan: &Scan) -> bool {
    let recording = &profile.recording;
    let last = recording.scans.iter().rfind(|it| !it.at_exit);
    scan.at_exit
        || profile.process.reason == Reason::Exit
            && last.is_some_and(|it| it.time_ns == scan.time_ns)
            && recording.taken_ns.saturating_sub(scan.time_ns) < TEARDOWN_NS
}

pub(in crate::findings) fn find(search: &Search<'_>) -> Vec<Finding> {
    // For each queue: the most that it had, with the scan and the node.
    let mut fullest = BTreeMap::new();
    for (scan, tree) in search.scans.iter().enumerate() {
        for (at, node) in tree.nodes.iter().enumerate() {
            if node.shape() == Some(Shape::VecDeque) || channel_of(tree, at) == Some(at) {
                let most = fullest.entry(node.identity).or_insert((0, 0, 0));
                *most = (waiting(node.retained), scan, at).max(*most);
            }
        }
    }
    let large = fullest
        .into_values()
        .filter(|&(bytes, ..)| bytes >= search.limits.backlog_bytes);
    let (cut_off, whole): (Vec<_>, Vec<_>) =
        large.partition(|&(_, scan, node)| search.scans[scan].nodes[node].cut_off_from.is_some());
    let judge = |(_, scan, node)| judge(search, scan, node);
    let mut findings = Vec::from_iter(whole.into_iter().filter_map(judge));
    // The room of a channel that has a finding already is the same queue.
    let named = BTreeSet::from_iter(findings.iter().flat_map(|it| it.sites.clone()));
    let is_new = |it: &Finding| !it.sites.iter().any(|site| named.contains(site));
    findings.extend(cut_off.into_iter().filter_map(judge).filter(is_new));
    findings
}

fn judge(search: &Search<'_>, fullest: usize, node: usize) -> Option<Finding> {
    let (scans, recording) = (search.scans, &search.profile.recording);
    let (tree, queue) = (&scans[fullest], &scans[fullest].nodes[node]);
    let level = |tree: &Tree<'_>| tree.sum(queue.identity, |it| it.retained);
    let most = waiting(level(tree));
    let drained = scans[fullest + 1..]
        .iter()
        .filter(|it| !may_be_of_teardown(search.profile, it.scan))
        .find(|it| level(it).blocks > 0 && waiting(level(it)) <= most / 4 * 3);
    // A queue that stays at one level for long is at its bound, or was made with that size.
    let steady = Vec::from_iter(
        scans
            .iter()
            .filter(|it| waiting(level(it)) >= most - most / 20)
            .map(|it| it.scan.time_ns),
    );
    let is_steady = steady.len() >= 3
        && steady[steady.len() - 1].saturating_sub(steady[0]) >= recording.taken_ns / 3;
    let rings = tree
        .below(node)
        .filter(|it| matches!(it.shape(), Some(Shape::VecDeque | Shape::ChannelBlock)));
    // Small messages lie in the queue's own room, and their number is not known.
    let inline = total(rings.map(|it| waiting(it.own))) / 64;
    let messages = queue.retained.blocks.max(inline);
    let is_many = messages >= FEW_BLOCKS
        || queue.retained.blocks > 8 && most / LARGE_FACTOR >= search.limits.backlog_bytes;
    // A `VecDeque` that never empties is as likely a window or a cache.
    let is_queue = queue.shape() != Some(Shape::VecDeque) || drained.is_some();
    if is_steady || !is_many || !is_queue || most < recording.domains.first()?.peak_bytes / 5 {
        return None;
    }
    // The scan can be from a little before the peak. Sites that only feed the queue were there.
    let mut sites = Vec::from_iter(sites_below(tree, node));
    sites.sort_unstable();
    sites.dedup();
    let at_peak = total(
        sites
            .iter()
            .map(|site| recording.sites[site.index()].bytes_at_peak),
    );
    let only_feed = bytes_of(tree, &sites) <= most.saturating_add(most / 20);
    let bytes = if only_feed {
        at_peak.clamp(most, most.saturating_add(most / 2))
    } else {
        most
    };

    let end = tree.heaviest_below(node);
    let mut finding = search.about_holder(tree, [node, end, node], bytes)?;
    let mut evidence = format!("{} waited in {}", units::bytes(bytes), queue.name);
    if let Some(site) = tree.nodes[end].site().filter(|_| end != node) {
        evidence += &format!(", most of it made at {}", search.profile.location(site));
    }
    if let Some(later) = drained {
        let (left, when) = (waiting(level(later)), later.scan.time_ns);
        evidence += &format!(
            "; {} was left at {}",
            units::bytes(left),
            units::duration(when)
        );
        finding = finding.with_figure("drained_ns", when);
    }
    let advice = "the producer is faster than the consumer; give this queue a bound, so that the producer waits when it is full";
    Some(finding.saying(evidence, advice))
}
