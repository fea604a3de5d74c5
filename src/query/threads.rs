//! The figures of each thread name. Memory counts for the thread that allocated it.

use std::cmp::Reverse;

use memprof_runtime::raw::Snapshot;
use serde::Serialize;

use super::domains;
use super::figures::{Basis, Figures, Metric, Sums, for_each_share};

#[derive(Debug, Serialize)]
pub(crate) struct ThreadRow<'a> {
    pub name: &'a str,
    pub domain: &'a str,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Domain by domain, and in each by allocated bytes.
pub(crate) fn table(recording: &Snapshot) -> Vec<ThreadRow<'_>> {
    let mut rows = Vec::new();
    for (id, domain) in domains::all(recording) {
        let mut sums = vec![Sums::default(); recording.threads.len()];
        for_each_share(recording, id, |share| {
            if let Some(sums) = sums.get_mut(share.thread.index()) {
                *sums += share.sums;
            }
        });
        let held = Basis::of(recording, id, Metric::Live);
        let used = recording
            .threads
            .iter()
            .zip(sums)
            .filter(|(_, sums)| *sums != Sums::default());
        let first = rows.len();
        rows.extend(used.map(|(name, sums)| ThreadRow {
            name,
            domain: &domain.name,
            figures: Figures::of_tallies(sums, &held),
        }));
        rows[first..].sort_by_key(|row| (Reverse(row.figures.allocated_bytes), row.name));
    }
    rows
}
