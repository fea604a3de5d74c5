//! What was on a device at its peak, with like resources in one row.

use std::cmp::Reverse;

use serde::Serialize;

use super::Line;
use super::keepers::Keepers;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{Alike, Amount, Kind, Peak, State};
use crate::query::group;
use crate::query::managed::purposes::Purposes;

#[derive(Serialize)]
pub(crate) struct PeakTable<'a> {
    pub time_ns: u64,
    pub live: Amount,
    pub retained: Amount,
    /// Most bytes first.
    pub resources: Vec<PeakRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct PeakRow<'a> {
    #[serde(flatten)]
    pub amount: Amount,
    pub bytes_each: u64,
    pub state: State,
    /// For several, what their labels have in common.
    pub label: &'a str,
    pub purpose: Option<&'a str>,
    pub kind: Kind,
    pub shape: Option<&'a str>,
    pub site: Line<'a>,
    pub held_by: Option<String>,
}

pub(super) fn table<'a>(
    profile: &'a Profile,
    peak: &'a Peak,
    keepers: &Keepers<'_>,
) -> PeakTable<'a> {
    let purposes = Purposes::of(profile);
    let purpose = |it: &Alike| {
        purposes
            .as_ref()?
            .get(profile.recording.sites.get(it.example.site.index())?)
    };
    let family = |it: &'a Alike| {
        profile
            .site_label(it.example.site)
            .unwrap_or(&it.example.label)
    };
    let held_by = |it: &Alike| keepers.at(&it.example, peak.time_ns);
    let groups = group::rows(&peak.groups, |&it| {
        (
            Line::of(profile, it.example.site),
            family(it),
            purpose(it),
            it.example.bytes,
            it.example.state,
            held_by(it),
        )
    });
    let rows = groups.into_iter().map(
        |((site, family, purpose, bytes_each, state, held_by), groups)| {
            let (example, mut amount) = (&groups[0].example, Amount::default());
            groups.iter().for_each(|it| amount.merge(it.amount));
            PeakRow {
                amount,
                bytes_each,
                state,
                label: if amount.count == 1 {
                    &example.label
                } else {
                    family
                },
                purpose,
                kind: example.kind,
                shape: example.shape.as_deref(),
                site,
                held_by,
            }
        },
    );
    let mut resources = Vec::from_iter(rows);
    resources.order_by_key(|row| Reverse(row.amount.bytes));
    PeakTable {
        time_ns: peak.time_ns,
        live: peak.live,
        retained: peak.retained,
        resources,
    }
}
