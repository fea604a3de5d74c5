//! What `cargo memprof` prints for a profile.

use super::writer::{Text, name};
use super::{findings, summary};
use crate::profile::Profile;
use crate::render::report;

const MAX_TITLES: usize = 3;

/// The summary, and then each finding with its evidence.
pub(crate) fn in_full(profile: &Profile) -> String {
    let mut out = Text(summary::around(profile, Vec::new()));
    findings::section(&report::report(profile), &mut out);
    out.0
}

/// The totals and the first findings' titles, for one profile among several.
pub(crate) fn in_brief(profile: &Profile) -> String {
    let mut out = Text::default();
    let summary = summary::around(profile, Vec::new());
    let totals = summary
        .lines()
        .filter_map(|it| it.strip_prefix("memprof: "));
    totals.for_each(|line| out.remark(line));
    for finding in crate::findings::all(profile).iter().take(MAX_TITLES) {
        let (title, stake) = (name(finding.title()), findings::stake(finding));
        out.remark(&format!("finding: {title}, {stake} at stake"));
    }
    out.0
}
