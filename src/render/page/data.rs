//! All that the page shows, as its scripts read it.

use memprof_runtime::limits::{LARGE_BLOCK_BYTES, LISTED_BLOCKS};
use memprof_runtime::raw::{DomainId, Interposed, Timeline};
use serde::Serialize;

use super::symbols::Symbols;
use super::{flames, functions, gpu, histograms, holders, resident, sites};
use crate::findings;
use crate::findings::finding::Finding;
use crate::profile::schema::Out;
use crate::profile::{Profile, Reason};
use crate::query::domains::{self, DomainRow};
use crate::query::figures::{Basis, Metric};
use crate::query::functions::Functions;
use crate::query::grouping::By;
use crate::query::scopes::{self, ScopeRow};
use crate::query::threads::{self, ThreadRow};
use crate::query::{self, history, notes};
use crate::render::text;
use crate::render::words::cells;

/// The page lists this many of a domain's largest rows by each metric, and all in the history.
const ROWS_PER_METRIC: usize = 300;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    program: &'a str,
    pid: u32,
    started_unix_ms: u64,
    memprof_version: &'a str,
    mode: &'static str,
    sample_bytes: Option<u64>,
    since_ns: u64,
    taken_ns: u64,
    /// Such as `at exit`.
    moment: String,
    /// What changes the meaning of the figures. It is shown above them.
    alerts: Vec<String>,
    notes: Vec<String>,
    domains: Vec<Domain<'a>>,
    findings: Vec<ShownFinding>,
    looked_for: Vec<&'static str>,
    not_looked_for: Vec<String>,
    too_short_for_growth: Option<String>,
    timeline: Out<'a, Timeline>,
    #[serde(flatten)]
    flames: flames::Flames,
    holders: holders::Holders<'a>,
    types: holders::Breakdown<'a>,
    labels: holders::Breakdown<'a>,
    scopes: Vec<ScopeRow<'a>>,
    threads: Vec<ThreadRow<'a>>,
    blocks: Vec<sites::BlockRow<'a>>,
    /// How many blocks are listed at most, and their least size.
    block_limits: (usize, usize),
    blocks_missing: Option<&'static str>,
    resident: resident::Resident<'a>,
    system: Vec<(&'static str, String)>,
    gpus: Vec<gpu::Device<'a>>,
    #[serde(flatten)]
    managed: query::managed::Tables<'a>,
    symbols: Symbols,
}

#[derive(Serialize)]
struct ShownFinding {
    /// The position in its holder's path of the link to change.
    blamed_link: Option<usize>,
    smaller_scan_ns: Option<u64>,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Serialize)]
struct Domain<'a> {
    #[serde(flatten)]
    totals: DomainRow<'a>,
    /// What it is, if its name does not say.
    about: Option<&'static str>,
    /// Whether the top of the page leaves it out, as the summary at exit does.
    is_start_up: bool,
    /// Whether the figures of its sites come from samples.
    sampled: bool,
    /// Why it has no sites, and why they have no peak or live bytes.
    no_sites: Option<String>,
    no_held: Option<String>,
    sites: Vec<sites::Row<'a>>,
    unlisted_rows: usize,
    functions: Vec<functions::Row>,
    unlisted_functions: usize,
    history: Vec<history::Point<'a, usize>>,
    histograms: [histograms::Chart; 4],
}

pub(super) fn page(profile: &Profile) -> Page<'_> {
    let (recording, process) = (&profile.recording, &profile.process);
    let mut symbols = Symbols::default();
    let functions = Functions::new(profile);
    let domains = domains::table(recording).into_iter();
    let domains = domains.map(|totals| domain(profile, &functions, totals, &mut symbols));
    Page {
        program: &process.program,
        pid: process.pid,
        started_unix_ms: process.started_unix_ms,
        memprof_version: &process.memprof_version,
        mode: recording.mode.name(),
        sample_bytes: recording.sample_bytes,
        since_ns: recording.since_ns,
        taken_ns: recording.taken_ns,
        moment: cells::moment(&process.reason),
        alerts: alerts(profile),
        notes: vec![cells::own_memory(&recording.own_memory)],
        domains: domains.collect(),
        findings: Vec::from_iter(findings::all(profile).into_iter().map(shown)),
        looked_for: findings::coverage(profile).looked_for,
        not_looked_for: findings::not_looked_for(profile),
        too_short_for_growth: findings::too_short_for_growth(profile),
        timeline: Out(&recording.timeline),
        flames: flames::all(profile, &mut symbols),
        holders: holders::trees(profile, &mut symbols),
        types: holders::breakdown(profile, By::Type),
        labels: holders::breakdown(profile, By::Label),
        scopes: scopes::table(profile),
        threads: threads::table(profile),
        blocks: sites::blocks(profile, &mut symbols),
        block_limits: (LISTED_BLOCKS, LARGE_BLOCK_BYTES),
        blocks_missing: query::blocks::missing(recording.mode),
        resident: resident::of(profile),
        system: text::system::facts(&process.system),
        gpus: gpu::devices(profile, &mut symbols),
        managed: query::managed::tables(profile),
        symbols,
    }
}

fn shown(finding: Finding) -> ShownFinding {
    ShownFinding {
        blamed_link: finding.holder.as_ref().map(|holder| holder.blamed),
        smaller_scan_ns: finding.smaller_scan_ns(),
        finding,
    }
}

fn domain<'a>(
    profile: &'a Profile,
    functions: &Functions<'_>,
    totals: DomainRow<'a>,
    symbols: &mut Symbols,
) -> Domain<'a> {
    let recording = &profile.recording;
    let basis = |metric| Basis::of(recording, totals.id, metric);
    let mut rows = query::sites::table(profile, totals.id);
    let all = rows.len();
    query::sites::keep_largest(recording, &mut rows, ROWS_PER_METRIC);
    let mut row_of = vec![None; recording.sites.len()];
    for (at, row) in rows.iter().enumerate() {
        (row.group.ids.iter()).for_each(|site| row_of[site.index()] = Some(at));
    }
    let (functions, unlisted_functions) = functions::rows(&functions.table(totals.id), symbols);
    Domain {
        functions,
        unlisted_functions,
        about: match recording.domains[totals.id.index()].interposed {
            Some(Interposed::Malloc) => Some("C's heap"),
            Some(Interposed::Mmap) => Some("address space, resident or not"),
            None => (totals.id == DomainId::HOST).then_some("Rust's heap"),
        },
        is_start_up: totals.is_start_up(recording),
        sampled: matches!(basis(Metric::Allocated), Basis::Sampled(_)),
        no_sites: basis(Metric::Allocated).absence(),
        no_held: basis(Metric::Live).absence(),
        sites: sites::rows(profile, &rows, symbols),
        unlisted_rows: all - rows.len(),
        history: history::points(recording, |site| row_of[site.index()]),
        histograms: histograms::of_domain(profile, &totals),
        totals,
    }
}

fn alerts(profile: &Profile) -> Vec<String> {
    let recording = &profile.recording;
    let mut alerts = Vec::new();
    match &profile.process.reason {
        Reason::Failure(what) => alerts.push(format!("taken at a failure: {what}")),
        Reason::Signal(name) => alerts.push(format!("taken as {name} ended the program")),
        Reason::Dump(why) => alerts.push(format!("taken while the program ran: {why}")),
        Reason::Snapshot | Reason::Exit => {}
    }
    if recording.domains.is_empty() {
        alerts.push("nothing was recorded: memprof::Allocator is not installed, or is off".into());
    }
    if let Basis::Sampled(distance) = Basis::of(recording, DomainId::HOST, Metric::Allocated) {
        alerts.push(cells::sampling_note(distance));
    }
    alerts.extend(cells::reset_note(recording));
    alerts.extend(recording.limits.iter().map(|limit| limit.message.clone()));
    alerts.extend(notes::all(profile));
    alerts
}
