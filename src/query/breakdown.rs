//! The tables by type and by label: how many blocks of each there are, and how large.

use std::cmp::Reverse;

use serde::Serialize;

use super::domains;
use super::figures::{Figures, Metric};
use super::grouping::By;
use super::selection::Selection;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::names::Origin;

#[derive(Serialize)]
pub(crate) struct BreakdownRow<'a> {
    pub domain: &'a str,
    /// Absent for the blocks that have no type, or no label.
    pub name: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    pub live_blocks: u64,
    pub blocks_at_peak: u64,
}

/// The domains that have any such names, and in each the most bytes at the peak or now first.
pub(crate) fn table(profile: &Profile, by: By) -> Vec<BreakdownRow<'_>> {
    let (selection, mut rows) = (Selection::all(profile, by), Vec::new());
    for (id, domain) in domains::all(&profile.recording) {
        if !selection.basis(id, Metric::Peak).is_present() {
            continue;
        }
        let (figures, mut groups) = (selection.figures(id), selection.rows(id));
        groups.order_by_key(|it| {
            let held = it.sums.bytes_at_peak.max(it.sums.live_bytes);
            (
                Reverse((held, it.sums.allocated_bytes)),
                selection.symbol(it.key),
            )
        });
        rows.extend(groups.iter().map(|group| {
            let symbol = selection.symbol(group.key);
            BreakdownRow {
                domain: &domain.name,
                name: (symbol.origin != Origin::Marker).then(|| symbol.function.clone()),
                figures: figures(group.sums),
                live_blocks: group.sums.live_blocks,
                blocks_at_peak: group.sums.blocks_at_peak,
            }
        }));
    }
    rows
}
