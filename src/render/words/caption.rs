//! The titles of pictures and tables, and the notes under them.

use std::time::{Duration, UNIX_EPOCH};

use memprof_runtime::raw::Snapshot;

use super::cells;
use crate::base::units;
use crate::profile::{Profile, printable, shortened};
use crate::query::figures::{Basis, Metric};
use crate::query::fold::Fold;
use crate::query::grouping::By;
use crate::query::histogram::Histogram;
use crate::query::holders;
use crate::query::view::View;

const PROGRAM_WIDTH: usize = 40;

pub(crate) fn flamegraph_title(profile: &Profile, view: &View) -> String {
    let what = match view.shown_metric() {
        Metric::Peak if view.by == By::Holder => "memory at the fullest scan".into(),
        Metric::Live if view.by == By::Holder => "memory at the last scan".into(),
        Metric::Peak => "memory held at the peak".into(),
        Metric::Live => format!("memory live {}", cells::moment(&profile.process.reason)),
        Metric::Allocated => "bytes allocated in all".into(),
        Metric::Allocations => "number of allocations".into(),
    };
    let by = match view.by {
        By::Stack => String::new(),
        by => format!(", by {}", by.name()),
    };
    let order = if view.inverted {
        ", innermost first"
    } else {
        ""
    };
    titled(profile, &format!("{what}{by}{order}"))
}

pub(crate) fn histogram_title(profile: &Profile, of: Histogram, view: &View) -> String {
    titled(profile, histogram_subject(of, view.metric))
}

pub(crate) fn histogram_subject(of: Histogram, metric: Option<Metric>) -> &'static str {
    match (of, metric) {
        (Histogram::Sizes, Some(Metric::Allocated)) => "bytes allocated, by size of block",
        (Histogram::Sizes, _) => "allocations by size",
        (Histogram::Lifetimes, Some(Metric::Live)) => "live bytes by age",
        (Histogram::Lifetimes, _) => "freed blocks by lifetime",
    }
}

pub(crate) fn histogram_accuracy(of: Histogram, metric: Metric) -> &'static str {
    match (of, metric) {
        (Histogram::Sizes, Metric::Allocated) => {
            "Bytes are estimated from sizes that are rounded up by at most an eighth."
        }
        (Histogram::Sizes, _) => "Percentiles are rounded up by at most an eighth.",
        (Histogram::Lifetimes, _) => {
            "Estimated from a subsample of timed blocks; times are rounded up to a power of two."
        }
    }
}

/// Which run a profile is of, and from when in it, so that a stale one stands out.
pub(crate) fn identity(profile: &Profile) -> String {
    /// The last that RFC 3339 can write. A file may claim any time.
    const LAST_MS: u64 = 253_402_300_799_000;
    let (process, recording) = (&profile.process, &profile.recording);
    let started = UNIX_EPOCH + Duration::from_millis(process.started_unix_ms.min(LAST_MS));
    format!(
        "{} (pid {}), started {}, mode {}, {} after {}",
        printable(&process.program),
        process.pid,
        humantime::format_rfc3339_seconds(started),
        recording.mode.name(),
        printable(&cells::moment(&process.reason)),
        units::duration(recording.taken_ns)
    )
}

fn titled(profile: &Profile, what: &str) -> String {
    format!(
        "{}: {what}",
        shortened(&profile.process.program, PROGRAM_WIDTH)
    )
}

/// What qualifies the figures of any picture: filters, sampling, a reset, and limits passed.
pub(crate) fn notes<'a>(
    recording: &Snapshot,
    view: &View,
    bases: impl IntoIterator<Item = &'a Basis>,
) -> Vec<String> {
    let mut notes = Vec::new();
    for (verb, texts) in [("only", &view.only), ("without", &view.without)] {
        if !texts.is_empty() {
            notes.push(format!(
                "{verb} what passes through: {}",
                texts.join(" or ")
            ));
        }
    }
    let folded = match view.folding() {
        Fold::None => None,
        Fold::Std => Some("the standard library"),
        Fold::Deps => Some("code that is not yours"),
    };
    notes.extend(folded.map(|what| {
        format!("each call into {what} is one frame; --fold none shows what is inside")
    }));
    notes.extend((view.by == By::Type).then(|| cells::UNKNOWN_TYPES.into()));
    if view.by == By::Holder {
        notes.extend(scan_notes(recording, view.metric));
    }
    for basis in bases {
        if let Basis::Sampled(distance) = *basis {
            notes.push(cells::sampling_note(distance));
        }
    }
    notes.extend(cells::reset_note(recording));
    notes.extend(recording.limits.iter().map(|limit| limit.message.clone()));
    notes
}

/// Which scans stand for the peak and for the live bytes, or for `metric` alone.
fn scan_notes(recording: &Snapshot, metric: Option<Metric>) -> impl Iterator<Item = String> {
    let scans = [(Metric::Peak, "fullest"), (Metric::Live, "last")].into_iter();
    let wanted = scans.filter(move |it| metric.is_none_or(|metric| metric == it.0));
    wanted.filter_map(|(metric, which)| {
        let scan = holders::pick(&recording.scans, metric)?;
        let (time, bytes) = (units::duration(scan.time_ns), units::bytes(scan.bytes()));
        let mut note = format!("the {which} scan was at {time} and found {bytes}");
        if let (Metric::Peak, Some(host)) = (metric, recording.domains.first()) {
            note += &format!("; the host's peak was {}", units::bytes(host.peak_bytes));
        }
        note.extend(
            scan.partial
                .iter()
                .map(|why| format!("; the scan is partial: {why}")),
        );
        Some(note)
    })
}
