//! The JSON that valgrind's `dh_view.html` reads.

use std::io::Write;

use memprof_runtime::raw::Snapshot;
use serde::{Serialize, Serializer};

use super::source::Source;
use crate::profile::calls::CallId;
use crate::profile::{Error, Profile, printable};
use crate::query::group::Group;
use crate::query::histogram::lifetimes_ns;
use crate::query::view::View;

/// The viewer lists blocks that live no longer than this as short-lived.
const SHORT_LIVED_US: u64 = 10;
/// The viewer insists on both figures, and memprof measures neither exactly.
const CAVEAT: &str = "Max is a lower bound, and lifetimes are estimates";
/// It insists on totals too.
const HELD_ONLY: &str = "Total is a lower bound: the larger of the figures at t-gmax and t-end";

#[derive(Serialize)]
struct File<'a> {
    #[serde(rename = "dhatFileVersion")]
    version: u32,
    /// Free text, which the viewer shows first.
    mode: String,
    verb: &'static str,
    #[serde(rename = "bklt")]
    has_lifetimes: bool,
    #[serde(rename = "bkacc")]
    has_accesses: bool,
    #[serde(rename = "tu")]
    time_unit: &'static str,
    #[serde(rename = "Mtu")]
    million_time_units: &'static str,
    #[serde(rename = "tuth")]
    short_lived: u64,
    #[serde(rename = "cmd")]
    program: &'a str,
    pid: u32,
    #[serde(rename = "tg")]
    peak_time: u64,
    #[serde(rename = "te")]
    end_time: u64,
    #[serde(rename = "pps")]
    points: Points<'a>,
    #[serde(rename = "ftbl")]
    frames: Vec<String>,
}

/// Each point's frames are listed only while it is written.
struct Points<'a> {
    source: &'a Source<'a>,
    entries: Vec<Group<(CallId, ())>>,
}

#[derive(Serialize)]
struct Point {
    #[serde(rename = "tb")]
    allocated_bytes: u64,
    #[serde(rename = "tbk")]
    allocations: u64,
    #[serde(flatten)]
    held: Option<Held>,
    /// Positions in [`File::frames`].
    #[serde(rename = "fs")]
    frames: Vec<u32>,
}

#[derive(Serialize)]
struct Held {
    #[serde(rename = "tl")]
    lifetimes: u64,
    #[serde(rename = "mb")]
    most_bytes: u64,
    #[serde(rename = "mbk")]
    most_blocks: u64,
    #[serde(rename = "gb")]
    bytes_at_peak: u64,
    #[serde(rename = "gbk")]
    blocks_at_peak: u64,
    #[serde(rename = "eb")]
    live_bytes: u64,
    #[serde(rename = "ebk")]
    live_blocks: u64,
}

pub(super) fn write(profile: &Profile, view: &View, out: impl Write) -> Result<(), Error> {
    let (source, recording) = (Source::new(profile, view)?, &profile.recording);
    let totals = &recording.domains[source.domain.index()];
    let mut mode = vec![format!(
        "memprof {}, {}",
        recording.mode.name(),
        totals.name
    )];
    mode.extend(source.has_held.then(|| CAVEAT.into()));
    mode.extend((!source.has_made).then(|| HELD_ONLY.into()));
    mode.extend(source.notes.iter().cloned());
    let symbols = source.selection.grouping.symbols.iter();
    let names = symbols.map(|symbol| printable(&symbol.to_string()).into_owned());
    let file = File {
        version: 2,
        mode: printable(&mode.join("; ")).into_owned(),
        verb: "Allocated",
        has_lifetimes: source.has_held,
        has_accesses: false,
        time_unit: "µs",
        million_time_units: "s",
        short_lived: SHORT_LIVED_US,
        program: &profile.process.program,
        pid: profile.process.pid,
        peak_time: totals.peak_ns / 1000,
        end_time: recording.taken_ns / 1000,
        points: Points {
            source: &source,
            // The viewer refuses two points with the same frames.
            entries: source.selection.stacks(source.domain, |_| ()),
        },
        frames: ["[root]".into()].into_iter().chain(names).collect(),
    };
    crate::render::json::write(&file, out)
}

impl Serialize for Points<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries.iter().map(|entry| {
            let frames = self.source.frames(entry.key.0);
            let sums = entry.sums;
            let (allocated_bytes, allocations) = match self.source.has_made {
                true => (sums.allocated_bytes, sums.allocations),
                false => (sums.bytes_at_peak, sums.blocks_at_peak)
                    .max((sums.live_bytes, sums.live_blocks)),
            };
            Point {
                allocated_bytes,
                allocations,
                held: self
                    .source
                    .has_held
                    .then(|| Held::of(self.source.selection.recording(), entry)),
                frames: frames.iter().map(|symbol| symbol.0 + 1).collect(),
            }
        }))
    }
}

impl Held {
    fn of(recording: &Snapshot, entry: &Group<(CallId, ())>) -> Self {
        let sums = entry.sums;
        let at_peak = (sums.bytes_at_peak, sums.blocks_at_peak);
        let at_end = (sums.live_bytes, sums.live_blocks);
        // Some block was at least of the mean size.
        let one_block = (sums.allocated_bytes / sums.allocations.max(1), 1);
        let (most_bytes, most_blocks) = at_peak.max(at_end).max(one_block);
        Self {
            lifetimes: (entry.sites(recording).map(lifetimes_ns).sum::<f64>() / 1000.0).round()
                as u64,
            most_bytes,
            most_blocks,
            bytes_at_peak: sums.bytes_at_peak,
            blocks_at_peak: sums.blocks_at_peak,
            live_bytes: sums.live_bytes,
            live_blocks: sums.live_blocks,
        }
    }
}
