//! The highest resident set of two runs, part by part.

use serde::Serialize;

use super::Pair;
use super::change::Change;
use crate::query::figures::Metric;
use crate::query::resident;

#[derive(Debug, Serialize)]
pub(crate) struct PartDiff {
    /// `all`, or the key of a part.
    pub part: &'static str,
    #[serde(skip)]
    pub name: &'static str,
    #[serde(flatten)]
    pub change: Change,
}

/// The whole, then each part that both runs measured. It is empty if the view is of something else.
pub(crate) fn table(pair: &Pair<'_>) -> Vec<PartDiff> {
    let is_wanted =
        pair.view.domain.is_none() && pair.view.metric.is_none_or(|it| it == Metric::Peak);
    let peaks = pair
        .sides
        .each_ref()
        .map(|side| side.profile.resident.peak.as_ref());
    let ([Some(old), Some(new)], true) = (peaks, is_wanted) else {
        return Vec::new();
    };
    let row = |part, name, bytes: [u64; 2]| {
        let change = Change::new(bytes[0], bytes[1], 0);
        PartDiff { part, name, change }
    };
    let parts = resident::parts(&old.split)
        .into_iter()
        .zip(resident::parts(&new.split));
    let parts =
        parts.filter_map(|(old, new)| Some(row(old.key, old.name, [old.bytes?, new.bytes?])));
    let whole = row("all", "in all", [old.split.bytes, new.split.bytes]);
    [whole].into_iter().chain(parts).collect()
}
