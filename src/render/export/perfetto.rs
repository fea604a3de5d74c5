//! Memory over time as JSON trace events: counter tracks, and marks for checkpoints and totals.

use std::io::{self, Write};

use memprof_runtime::raw::{DomainId, Gauge, Snapshot};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::order::Order;
use crate::profile::{Error, Profile, printable};
use crate::query::figures::{Basis, Metric};
use crate::query::resident;
use crate::query::selection::Selection;
use crate::query::view::{View, unavailable};
use crate::query::{domains, history};
use crate::render::words::caption;

/// For each domain.
const MAX_SITE_TRACKS: usize = 20;

#[derive(Serialize)]
struct Trace {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
    #[serde(skip)]
    pid: u32,
}

#[derive(Serialize)]
struct Event {
    name: String,
    #[serde(flatten)]
    phase: Phase,
    #[serde(rename = "ts")]
    microseconds: f64,
    pid: u32,
    tid: u32,
    args: Value,
}

#[derive(Serialize)]
#[serde(tag = "ph")]
enum Phase {
    #[serde(rename = "M")]
    Metadata,
    #[serde(rename = "C")]
    Counter,
    #[serde(rename = "i")]
    Instant {
        #[serde(rename = "s")]
        reach: &'static str,
    },
}

/// An instant that concerns the whole process.
const MARK: Phase = Phase::Instant { reach: "p" };

pub(super) fn write(profile: &Profile, view: &View, out: impl Write) -> Result<(), Error> {
    let recording = &profile.recording;
    let wanted = view.domains(recording)?;
    if view.metric.is_some_and(|metric| !metric.is_held()) {
        return Err(unavailable(
            "a Perfetto trace has live bytes over time; allocations are not recorded over time",
        ));
    }
    let absence = |&domain: &DomainId| view.by.absence(profile, domain, Metric::Live);
    if let Some(mut reasons) = wanted.iter().map(absence).collect::<Option<Vec<_>>>() {
        reasons.dedup();
        return Err(unavailable(reasons.join("; ")));
    }
    let mut trace = Trace {
        events: Vec::new(),
        pid: profile.process.pid,
    };
    let program = json!({ "name": printable(&profile.process.program) });
    trace.add(Phase::Metadata, "process_name", 0, program);
    for point in &recording.history {
        if let Some(name) = &point.checkpoint {
            trace.add(MARK, name, point.time_ns, json!({}));
        }
    }
    for look in profile
        .resident
        .looks
        .iter()
        .filter(|_| wanted.contains(&DomainId::HOST))
    {
        for part in resident::parts(&look.split) {
            let name = format!("RSS: {}", part.name);
            part.bytes
                .inspect(|&bytes| trace.count(&name, look.time_ns, bytes));
        }
    }
    let selection = Selection::new(profile, view);
    for row in domains::table(recording) {
        if !wanted.contains(&row.id) {
            continue;
        }
        let basis = selection.basis(row.id, Metric::Live);
        trace.gauges(recording, row.id);
        if basis.is_present() {
            trace.rows(&selection, view, row.id, &basis);
        }
        if let Some(time_ns) = row.peak_ns {
            let peak = json!({ "bytes": row.peak_bytes });
            trace.add(MARK, &format!("{} peak", row.name), time_ns, peak);
        }
        let mut totals = serde_json::to_value(&row).map_err(io::Error::from)?;
        totals["notes"] = caption::notes(recording, view, [&basis]).into();
        let name = format!("{} totals", row.name);
        trace.add(MARK, &name, recording.taken_ns, totals);
    }
    let events = &mut trace.events;
    events.order_by(|a, b| a.microseconds.total_cmp(&b.microseconds));
    crate::render::json::write(&trace, out)
}

impl Trace {
    fn add(&mut self, phase: Phase, name: &str, time_ns: u64, args: Value) {
        self.events.push(Event {
            name: printable(name).into_owned(),
            phase,
            microseconds: time_ns as f64 / 1000.0,
            pid: self.pid,
            tid: self.pid,
            args,
        });
    }

    /// Perfetto names the track `<name> bytes`.
    fn count(&mut self, name: &str, time_ns: u64, bytes: u64) {
        self.add(Phase::Counter, name, time_ns, json!({ "bytes": bytes }));
    }

    fn gauges(&mut self, recording: &Snapshot, domain: DomainId) {
        let (timeline, totals) = (&recording.timeline, &recording.domains[domain.index()]);
        for series in timeline.series.iter().filter(|it| it.domain == domain) {
            let word = match series.gauge {
                Gauge::Live | Gauge::High if totals.frees_unseen.is_some() => continue,
                Gauge::Threads => continue,
                Gauge::Live => "live",
                Gauge::High => "highest live",
                Gauge::Resident => "resident",
                Gauge::Allocated => "allocator used",
                Gauge::Reserved => "allocator reserved",
                Gauge::DriverUsage => "driver usage",
                Gauge::DriverBudget => "driver budget",
                Gauge::Staging => "staging",
                Gauge::Retained => "retained",
            };
            let name = format!("{} {word}", totals.name);
            for (&time_ns, bytes) in timeline.times_ns.iter().zip(&series.values) {
                if let Some(bytes) = *bytes {
                    self.count(&name, time_ns, bytes);
                }
            }
        }
    }

    /// A track for each of the rows that ever held most.
    fn rows(&mut self, selection: &Selection<'_>, view: &View, domain: DomainId, basis: &Basis) {
        let (times, tracks) = history::tracks(selection, view, domain);
        let domain = &selection.recording().domains[domain.index()].name;
        let mark = if *basis == Basis::Exact { "" } else { "~" };
        for (name, values) in tracks.into_iter().take(MAX_SITE_TRACKS) {
            // A counter keeps its last value, so one that is too small to be listed must fall.
            for (&time_ns, bytes) in times.iter().zip(values) {
                self.count(&format!("{domain}: {mark}{name}"), time_ns, bytes);
            }
        }
    }
}
