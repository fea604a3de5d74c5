//! Which holder a growth belongs to. Blocks of one line can go to a leak and to a cache that is full.

use std::collections::BTreeMap;

use memprof_runtime::raw::{DomainId, RootKind};

use super::{Holder, bytes_of, is_cut_off, nodes_of, sites_below};
use crate::base::order::Order;
use crate::base::units;
use crate::findings::{Finding, FindingKind as Kind, Severity, Stake};
use crate::profile::Profile;
use crate::profile::types::Shape;
use crate::query::figures::total;
use crate::query::holders::Tree;

/// With fewer blocks than this, a node is a fixed part of the program's state.
const MANY_BLOCKS: u64 = 8;

/// The growing blocks under one holder.
#[derive(Default)]
struct Part {
    bytes: u64,
    /// The node with most of them, and its bytes.
    largest: (u64, usize),
}

/// One finding for each holder that gains the finding's blocks. Without one, the finding itself.
pub(super) fn by_holder(profile: &Profile, scans: &[Tree<'_>], finding: Finding) -> Vec<Finding> {
    let totals = Vec::from_iter(scans.iter().map(|tree| bytes_of(tree, &finding.sites)));
    let most = totals.iter().copied().max().unwrap_or(0);
    let last_with = |fits: &dyn Fn(f64) -> bool, end: usize| {
        totals[..end].iter().rposition(|&it| fits(it as f64))
    };
    let Some(at) = last_with(&|bytes| bytes >= 0.9 * most as f64, totals.len())
        .filter(|_| most > finding.stake() / 4)
    else {
        return vec![finding];
    };
    // A scan at the peak can catch a channel that is being dropped. An earlier one has its maker.
    let is_telling = |&it: &usize| totals[it] >= most / 16 && !is_cut_off(&scans[it], &finding);
    let at = (0..=at).rfind(is_telling).unwrap_or(at);
    let earlier = |share: f64| {
        last_with(&|bytes| bytes <= share * totals[at] as f64, at).map(|it| &scans[it])
    };
    let (tree, half_way, lately) = (&scans[at], earlier(0.5), earlier(0.92));

    let mut parts = BTreeMap::<usize, Part>::new();
    for (node, bytes) in nodes_of(tree, &finding.sites) {
        // While a table is rebuilt, the old and the new one can hang in two places.
        let blamed = blame(tree, half_way, node);
        let is_same = |&&at: &&usize| tree.nodes[at].identity == tree.nodes[blamed].identity;
        let part = parts
            .entry(*parts.keys().find(is_same).unwrap_or(&blamed))
            .or_default();
        part.bytes = part.bytes.saturating_add(bytes);
        part.largest = part.largest.max((bytes, node));
    }
    // The scan can be from before the end, so the sites know better how much there was.
    let sites = finding
        .sites
        .iter()
        .map(|site| &profile.recording.sites[site.index()]);
    let highest = total(sites.map(|site| site.bytes_at_peak.max(site.live_bytes)));
    let all_seen = Vec::from_iter(parts.iter().map(|(&it, part)| seen(&scans[at..], it, part)));
    // A holder has filled up if it gained far less than its share of what was gained lately.
    let gain = |before: &Tree<'_>, node: usize| {
        let identity = tree.nodes[node].identity;
        let [now, then] =
            [tree, before].map(|tree| tree.sum(identity, |it| it.retained).bytes as f64);
        (now - then) / now.max(1.0)
    };
    let is_full = |&(holder, ref part): &(usize, Part)| {
        is_passed_over(seen(&scans[at..], holder, part), &all_seen, highest)
            || lately.is_some_and(|before| {
                let overall = 1.0 - bytes_of(before, &finding.sites) as f64 / totals[at] as f64;
                gain(before, holder) < overall / 4.0
            })
    };
    let (full, mut growing): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_full);
    let all_bytes = total(growing.iter().map(|(_, part)| part.bytes));
    growing.retain(|(holder, part)| {
        part.bytes >= all_bytes / 10 && tree.nodes[*holder].root != RootKind::Unknown
    });
    let listed_bytes = total(growing.iter().map(|(_, part)| part.bytes));
    if listed_bytes <= all_bytes / 2 {
        return vec![finding];
    }
    let full_bytes = total(full.iter().map(|(_, part)| part.bytes));
    let leaked = finding
        .stake()
        .min(highest.saturating_sub(full_bytes).max(all_bytes));

    let held = |(holder, part): &(usize, Part)| {
        let bytes = (leaked as f64 * part.bytes as f64 / listed_bytes as f64) as u64;
        let mut held = finding.clone();
        if bytes < finding.stake() - finding.stake() / 20 {
            let kept = units::bytes(bytes);
            held.evidence =
                format!("of the blocks from this line, {kept} went to a holder that kept growing");
            if full_bytes > bytes / 20 {
                held.evidence += &format!(
                    ", and {} to one that has filled up",
                    units::bytes(full_bytes)
                );
            }
            held.figures.clear();
            restake(profile, &mut held, bytes);
        }
        held.sites.extend(sites_below(tree, *holder));
        held.sites.sort_unstable();
        held.holder = Some(Holder::new(profile, tree, *holder, part.largest.1));
        describe(&mut held, tree, *holder);
        // A library's own buffers have no line of the user's, but what keeps them has.
        let [made, kept] = [part.largest.1, *holder].map(|at| &tree.nodes[at]);
        if !super::is_own(profile, made) && super::is_own(profile, kept) {
            held.site = held.holder.as_ref().and_then(Holder::location).cloned();
        }
        held
    };
    growing.iter().map(held).collect()
}

/// The part's bytes in the first of `scans`, and the most that a later one shows it to have gained.
fn seen(scans: &[Tree<'_>], holder: usize, part: &Part) -> [f64; 2] {
    let identity = scans[0].nodes[holder].identity;
    let retained = |tree: &Tree<'_>| tree.sum(identity, |it| it.retained).bytes as f64;
    let factor = scans.iter().map(retained).fold(0.0, f64::max) / retained(&scans[0]).max(1.0);
    [1.0, (factor - 1.0).max(0.0)].map(|it| it * part.bytes as f64)
}

/// Whether a holder got next to nothing of what the line gained after a scan, on its way to `highest`.
/// Later scans may lack a holder that `main` has dropped, but show that the gain went to the others.
fn is_passed_over([bytes, seen_gain]: [f64; 2], all: &[[f64; 2]], highest: u64) -> bool {
    let [then, all_seen] = [0, 1].map(|at| all.iter().map(|it| it[at]).sum::<f64>());
    let gain = highest as f64 - then;
    gain >= then / 32.0 && seen_gain + (gain - all_seen).max(0.0) < gain * bytes / then / 4.0
}

/// The link to change in the chain to `node`: the collection whose entries multiply.
fn blame(tree: &Tree<'_>, earlier: Option<&Tree<'_>>, node: usize) -> usize {
    let multiplies = |&&at: &&usize| {
        let blocks = |scan: &Tree<'_>| scan.sum(tree.nodes[at].identity, |it| it.own).blocks;
        blocks(tree) >= MANY_BLOCKS
            && earlier.is_none_or(|earlier| blocks(earlier) as f64 * 1.3 <= blocks(tree) as f64)
    };
    let path = tree.path(node);
    // A runtime's own blocks lie above its tasks. Their number depends on the way that a scan took.
    let is_task = |&at: &usize| tree.nodes[at].shape() == Some(Shape::Task);
    let above_tasks = &path[..path.iter().position(is_task).unwrap_or(0)];
    let is_runtimes = |at: &usize| above_tasks.contains(at) && tree.nodes[*at].block_type.is_none();
    let Some(&entries) = path.iter().filter(|it| !is_runtimes(it)).find(multiplies) else {
        return node;
    };
    let above = tree.nodes[entries]
        .parent
        .filter(|&at| tree.nodes[at].parent.is_some());
    let blamed = match tree.nodes[entries].shape() {
        Some(Shape::BTreeNode | Shape::ListNode | Shape::Task | Shape::ChannelBlock) => entries,
        _ => above.unwrap_or(entries),
    };
    super::backlog::channel_of(tree, blamed).unwrap_or(blamed)
}

/// Adds the holder to the evidence, and makes the advice about it.
fn describe(finding: &mut Finding, tree: &Tree<'_>, blamed: usize) {
    let (node, Some(holder)) = (&tree.nodes[blamed], &finding.holder) else {
        return;
    };
    let (place, Some(at)) = (holder.place(), holder.location()) else {
        return;
    };
    finding.advice = match node.shape() {
        _ if node.root == RootKind::Unreachable => return,
        Some(Shape::Task) => format!(
            "{} spawned at {at} had not ended at the scan; abort a task when nobody waits for it any longer, since dropping its handle does not, or give it a time limit of its own",
            units::counted(node.own.blocks, "task")
        ),
        Some(Shape::Channel | Shape::ChannelBlock) => format!(
            "the messages wait in the channel made at {at}; give it a bound, and drop a receiver that has stopped reading"
        ),
        _ => format!(
            "the blocks are kept by {place}, which is filled at {at}; remove entries when they are done with, or give it a limit. A result that is still being built looks the same, and grows with the input alone"
        ),
    };
}

fn restake(profile: &Profile, finding: &mut Finding, bytes: u64) {
    let domain = profile
        .recording
        .domains
        .iter()
        .position(|it| it.name == finding.domain);
    let weighed = Finding::new(
        profile,
        finding.kind,
        DomainId(domain.unwrap_or(0) as u32),
        Stake::Bytes(bytes),
    );
    (finding.bytes_at_stake, finding.share) = (weighed.bytes_at_stake, weighed.share);
    if finding.severity < Severity::High {
        finding.severity = finding.severity.max(weighed.severity);
    }
}

/// A holder's keys, values and nodes grow at several lines, and are one finding.
pub(super) fn merge(profile: &Profile, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.order_by_key(|it| std::cmp::Reverse(it.bytes_at_stake));
    let mut merged: Vec<(Finding, u64)> = Vec::new();
    for finding in findings {
        let is_same = |(first, _): &&mut (Finding, u64)| {
            let holders = first.holder.as_ref().zip(finding.holder.as_ref());
            [first.kind, finding.kind] == [Kind::Growth; 2]
                && holders.is_some_and(|(a, b)| a.is_same(b))
        };
        match merged.iter_mut().find(is_same) {
            Some((first, added)) => {
                *added = added.saturating_add(finding.stake());
                first.sites.extend(finding.sites);
                first.sites.sort_unstable();
            }
            None => merged.push((finding, 0)),
        }
    }
    let finish = |(mut finding, added): (Finding, u64)| {
        if added > 0 {
            finding.evidence +=
                &format!("; the holder's other blocks gained {}", units::bytes(added));
            let bytes = finding.stake().saturating_add(added);
            restake(profile, &mut finding, bytes);
        }
        finding
    };
    merged.into_iter().map(finish).collect()
}

#[cfg(test)]
mod tests {
    use super::is_passed_over;

    #[test]
    fn a_holder_is_passed_over_only_if_the_gain_is_seen_elsewhere() {
        let judge = |all: [[f64; 2]; 2], highest| all.map(|it| is_passed_over(it, &all, highest));
        assert_eq!(judge([[180.0, 70.0], [150.0, 0.0]], 400), [false, true]);
        // The second went on growing unseen, or both did, or neither.
        assert_eq!(judge([[180.0, 35.0], [150.0, 0.0]], 400), [false; 2]);
        assert_eq!(judge([[180.0, 0.0], [150.0, 0.0]], 400), [false; 2]);
        assert_eq!(judge([[180.0, 2.0], [150.0, 0.0]], 332), [false; 2]);
    }
}
