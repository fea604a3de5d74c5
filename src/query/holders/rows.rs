//! The fullest and the last scan as tables, and the list of all scans.

use serde::Serialize;

use super::Tree;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::query::figures::{Metric, total};
use crate::query::group;

#[derive(Serialize)]
pub(crate) struct Holders<'a> {
    /// The fullest scan.
    pub peak: Table<'a>,
    /// The last.
    pub live: Table<'a>,
}

#[derive(Serialize)]
pub(crate) struct Table<'a> {
    pub time_ns: u64,
    pub partial: Option<&'a str>,
    pub bytes: u64,
    /// Each is followed by what it holds, the one that retains most first.
    pub rows: Vec<HolderRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct HolderRow<'a> {
    /// Zero for a root.
    pub depth: usize,
    /// The position of the row that holds it.
    pub parent: Option<usize>,
    pub root: String,
    /// The type of its blocks, or the name of the root that it is.
    #[serde(rename = "type")]
    pub name: String,
    /// The line that made its blocks.
    pub function: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub blocks: u64,
    pub bytes: u64,
    pub spare_bytes: u64,
    /// These three include all that it holds.
    pub retained_blocks: u64,
    pub retained_bytes: u64,
    pub retained_spare_bytes: u64,
}

#[derive(Serialize)]
pub(crate) struct ScanRow<'a> {
    time_ns: u64,
    pause_ns: u64,
    duration_ns: u64,
    earlier_scans_ns: u64,
    scratch_bytes: u64,
    bytes: u64,
    blocks: u64,
    partial: Option<&'a str>,
}

/// Absent if there is no scan.
pub(crate) fn report(profile: &Profile) -> Option<Holders<'_>> {
    let of = |metric| Some(table(profile, &super::tree(profile, metric).ok()?));
    Some(Holders {
        peak: of(Metric::Peak)?,
        live: of(Metric::Live)?,
    })
}

/// Oldest first.
pub(crate) fn scans(profile: &Profile) -> Vec<ScanRow<'_>> {
    let rows = profile.recording.scans.iter().map(|scan| ScanRow {
        time_ns: scan.time_ns,
        pause_ns: scan.pause_ns,
        duration_ns: scan.duration_ns,
        earlier_scans_ns: scan.earlier_scans_ns,
        scratch_bytes: scan.scratch_bytes,
        bytes: scan.bytes(),
        blocks: total(scan.nodes.iter().map(|node| node.blocks)),
        partial: scan.partial.as_deref(),
    });
    rows.collect()
}

fn table<'a>(profile: &'a Profile, tree: &Tree<'a>) -> Table<'a> {
    let mut rows: Vec<HolderRow<'_>> = Vec::new();
    let mut pending = Vec::from_iter(tree.roots().into_iter().rev().map(|at| (at, None)));
    while let Some((at, parent)) = pending.pop() {
        let node = &tree.nodes[at];
        pending.extend(node.children.iter().rev().map(|&at| (at, Some(rows.len()))));
        let holder = parent.map(|at| &rows[at]);
        let made_at = node.site().map(|site| profile.location(site));
        rows.push(HolderRow {
            depth: holder.map_or(0, |it| it.depth + 1),
            parent,
            root: holder.map_or(&node.name, |it| &it.root).clone(),
            name: node.name.clone(),
            function: made_at.map(|it| &*it.function),
            file: made_at.and_then(|it| it.file.as_deref()),
            line: made_at.and_then(|it| it.line),
            blocks: node.own.blocks,
            bytes: node.own.bytes,
            spare_bytes: node.own.spare_bytes,
            retained_blocks: node.retained.blocks,
            retained_bytes: node.retained.bytes,
            retained_spare_bytes: node.retained.spare_bytes,
        });
    }
    Table {
        time_ns: tree.scan.time_ns,
        partial: tree.scan.partial.as_deref(),
        bytes: tree.scan.bytes(),
        rows,
    }
}

impl<'a> Table<'a> {
    /// Up to `count` rows that each retain a hundredth or more, in their order. A holder retains
    /// no less than what it holds, so each comes with its chain.
    pub(crate) fn largest(&self, count: usize) -> Vec<&HolderRow<'a>> {
        let large =
            |row: &HolderRow<'_>| Some(row.retained_bytes).filter(|&it| it >= self.bytes / 100);
        let mut rows = group::ranked(self.rows.iter().enumerate(), |(_, row)| large(row));
        rows.truncate(count);
        rows.order_by_key(|&(at, _)| at);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
