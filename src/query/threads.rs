//! The figures of each thread name. Memory counts for the thread that allocated it.

use std::cmp::Reverse;

use serde::Serialize;

use super::domains;
use super::figures::Figures;
use super::grouping::By;
use super::selection::Selection;
use crate::profile::Profile;

#[derive(Debug, Serialize)]
pub(crate) struct ThreadRow<'a> {
    pub name: &'a str,
    pub domain: &'a str,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Domain by domain, and in each by allocated bytes.
pub(crate) fn table(profile: &Profile) -> Vec<ThreadRow<'_>> {
    let (selection, recording) = (Selection::all(profile, By::Thread), &profile.recording);
    let mut rows = Vec::new();
    for (id, domain) in domains::all(recording) {
        let (figures, first) = (selection.figures(id), rows.len());
        rows.extend(selection.rows(id).into_iter().filter_map(|group| {
            Some(ThreadRow {
                name: recording.threads.get(group.key.index().checked_sub(1)?)?,
                domain: &domain.name,
                figures: figures(group.sums),
            })
        }));
        rows[first..].sort_by_key(|row| (Reverse(row.figures.allocated_bytes), row.name));
    }
    rows
}
