//! The page's part on the resident set: its parts at its highest, at the end and over time.

use serde::Serialize;

use crate::profile::Profile;
use crate::query::resident::{self, Part, PeakRow};

#[derive(Serialize)]
pub(super) struct Resident<'a> {
    peak: Option<Peak<'a>>,
    /// When the profile was taken.
    last: Option<Vec<Part>>,
    /// From when until when, and the bytes of each of the parts above.
    looks: Vec<(u64, u64, Vec<Option<u64>>)>,
}

#[derive(Serialize)]
struct Peak<'a> {
    parts: Vec<Part>,
    #[serde(flatten)]
    row: PeakRow<'a>,
}

pub(super) fn of(profile: &Profile) -> Resident<'_> {
    let looks = profile.resident.looks.iter().map(|look| {
        let parts = resident::parts(&look.split).map(|part| part.bytes);
        (look.time_ns, look.until_ns, parts.into())
    });
    Resident {
        peak: resident::peak(profile).map(|row| Peak {
            parts: resident::parts(&row.split).into(),
            row,
        }),
        last: resident::now(profile).map(|split| resident::parts(&split).into()),
        looks: looks.collect(),
    }
}
