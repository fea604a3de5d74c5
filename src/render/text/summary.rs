//! The few lines that a program prints when it ends.

use std::cmp::Reverse;

use memprof_runtime::raw::{DomainId, Interposed};

use super::summary_sites::top_sites;
use super::writer::Text;
use super::{findings, system};
use crate::base::order::Order;
use crate::base::units;
use crate::profile::Profile;
use crate::query::domains::{self, DomainRow};
use crate::query::figures::{Basis, Metric};
use crate::query::notes;
use crate::query::resident;
use crate::render::words::cells;

const MAX_LINES: usize = 10;
const MAX_DOMAINS: usize = 3;
const MAX_REMARKS: usize = 2;

/// At most ten lines, each ending in a newline.
pub(crate) fn text(profile: &Profile) -> String {
    around(profile, findings::in_brief(profile))
}

/// The summary with these lines for its findings.
pub(super) fn around(profile: &Profile, finding: Vec<String>) -> String {
    let mut rows = domains::table(&profile.recording);
    rows.retain(|row| row.id == DomainId::HOST || row.allocations > 0 || row.live_bytes > Some(0));
    rows.retain(|row| !row.is_start_up(&profile.recording));
    if rows.is_empty() {
        return "memprof: nothing was recorded\n".into();
    }
    rows.order_by_key(|row| (row.id != DomainId::HOST, Reverse(row.peak_bytes)));
    let mut remarks = remarks(profile, &rows);
    if remarks.len() > MAX_REMARKS {
        let more = remarks.len() - MAX_REMARKS;
        remarks.truncate(MAX_REMARKS);
        let more = units::counted(more as u64, "more note");
        remarks[MAX_REMARKS - 1] += &format!(" (`memprof report` has {more})");
    }
    remarks.push(cells::own_memory(&profile.recording.own_memory));
    rows.truncate(MAX_DOMAINS);

    let mut out = Text::default();
    let resident = system::summary_line(profile);
    let fixed = rows.len() + remarks.len() + finding.len() + resident.iter().len();
    let mut spare = MAX_LINES.saturating_sub(fixed);
    for (position, row) in rows.iter().enumerate() {
        out.line(&format!("memprof: {}", totals(profile, row)));
        let lines = spare.div_ceil(rows.len() - position);
        spare -= top_sites(profile, row, lines, &mut out);
    }
    resident
        .iter()
        .for_each(|line| out.line(&format!("memprof: {line}")));
    for remark in finding.into_iter().chain(remarks) {
        out.remark(&remark);
    }
    out.0
}

fn totals(profile: &Profile, row: &DomainRow<'_>) -> String {
    let allocations = units::counted(row.allocations, "allocation");
    let allocated = format!("{} in {allocations}", units::bytes(row.allocated_bytes));
    let (Some(peak), Some(live)) = (row.peak_bytes, row.live_bytes) else {
        let why = row.frees_unseen.unwrap_or_default();
        return format!("{} {allocated}; no peak or live figures: {why}", row.name);
    };
    let error = row.peak_error_bytes.filter(|&error| error > 0);
    let error = error
        .map(|error| format!(" (±{})", units::bytes(error)))
        .unwrap_or_default();
    let (peak, live, moment) = (
        units::bytes(peak),
        units::bytes(live),
        cells::moment(&profile.process.reason),
    );
    let error = match profile.recording.domains[row.id.index()].interposed {
        Some(Interposed::Mmap) => " of address space".into(),
        _ => error,
    };
    format!(
        "{} peak {peak}{error}, {live} live {moment}, {allocated}",
        row.name
    )
}

fn remarks(profile: &Profile, rows: &[DomainRow<'_>]) -> Vec<String> {
    let recording = &profile.recording;
    let mut remarks: Vec<_> = recording
        .limits
        .iter()
        .map(|limit| limit.message.clone())
        .collect();
    let unexplained =
        resident::peak(profile).and_then(|it| Some((it.unexplained_bytes, it.advice?)));
    let is_said = |advice| {
        crate::findings::all(profile)
            .first()
            .is_some_and(|it| it.advice == advice)
    };
    if let Some((bytes, advice)) = unexplained.filter(|it| !is_said(it.1)) {
        remarks.push(format!(
            "{} of the RSS is unexplained; {advice}",
            units::bytes(bytes)
        ));
    }
    if let Some(unlisted) = rows.get(MAX_DOMAINS..).filter(|rows| !rows.is_empty()) {
        remarks.push(format!(
            "{} in `memprof report`",
            units::counted(unlisted.len() as u64, "more domain")
        ));
    }
    match Basis::of(recording, DomainId::HOST, Metric::Allocated) {
        Basis::Exact => {}
        Basis::Sampled(distance) => remarks.push(cells::sampling_note(distance)),
        Basis::Absent(why) => remarks.push(why),
    }
    remarks.extend(cells::reset_note(recording));
    remarks.extend(notes::all(profile));
    remarks
}

#[cfg(test)]
mod tests {
    use memprof_runtime::raw::{
        Domain, FrameId, LimitPassed, Place, Site, Snapshot, StackId, StackNode,
    };

    use super::*;
    use crate::profile::Process;
    use crate::profile::names::{Names, Origin, Symbol, SymbolId};

    #[test]
    fn it_goes_on_into_a_library_that_made_nearly_everything() {
        for (own_bytes, goes_on) in [(100, true), (900, false)] {
            let (mut recording, mut names) = (Snapshot::default(), Names::default());
            recording.stacks.resize(2, StackNode::default());
            for (at, (function, origin, bytes_at_peak)) in (0..).zip([
                ("app::main", Origin::Own, own_bytes),
                ("syn::expr", Origin::Dependency, 600),
                ("syn::item", Origin::Dependency, 300),
            ]) {
                let symbol = Symbol::marker(function);
                names.symbols.push(Symbol { origin, ..symbol });
                names.frames.push(vec![SymbolId(at)]);
                let (parent, frame) = (StackId(2 * at.min(1)), FrameId(at));
                recording.stacks.push(StackNode { parent, frame });
                let mut site = Site::default();
                (site.place.stack, site.bytes_at_peak) = (StackId(at + 2), bytes_at_peak);
                recording.sites.push(site);
            }
            recording.domains.push(Domain::default());
            recording.domains[0].peak_bytes = 900 + own_bytes;
            let mut profile = Profile::new(recording, Process::default());
            profile.set_names(names);
            let summary = around(&profile, Vec::new());
            assert_eq!(
                summary.contains("of which in syn::item"),
                goes_on,
                "{summary}"
            );
        }
    }

    #[test]
    fn it_keeps_to_its_lines_and_says_what_it_left_out() {
        let mut recording = Snapshot::default();
        for count in 1..=6 {
            let name = format!("kind\n{count}");
            recording.domains.push(Domain {
                name,
                allocations: 2,
                peak_bytes: 2048,
                ..Domain::default()
            });
            for stack in [StackId::ROOT, StackId::CUT] {
                let place = Place {
                    domain: DomainId(count - 1),
                    stack,
                    ..Place::default()
                };
                recording.sites.push(Site {
                    place,
                    allocations: 1,
                    bytes_at_peak: 1024,
                    ..Site::default()
                });
            }
            recording.limits.push(LimitPassed {
                kind: "depth".into(),
                message: "a limit".into(),
            });

            let summary = text(&Profile::new(recording.clone(), Process::default()));
            assert!(summary.lines().count() <= MAX_LINES, "{summary}");
            assert!(
                summary.contains("1.00 KiB  50.0%  of the peak"),
                "{summary}"
            );
            assert_eq!(summary.contains("more note"), count > 2, "{summary}");
        }
    }
}
