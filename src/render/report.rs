//! All the tables of a profile. Serialized, this is `report --json`.

use memprof_runtime::raw::{LimitPassed, OwnMemory};
use serde::Serialize;

use crate::findings::{self, finding::Finding};
use crate::profile::resident::Split;
use crate::profile::system::{Pressure, System};
use crate::profile::{Profile, Reason, schema::Stored};
use crate::query::blocks::{self, BlockRow};
use crate::query::breakdown::{self, BreakdownRow};
use crate::query::domains::{self, DomainRow};
use crate::query::grouping::By;
use crate::query::holders::rows::{self as holders, Holders, ScanRow};
use crate::query::period::{self, PeriodTable};
use crate::query::resident::{self, PeakRow};
use crate::query::scopes::{self, ScopeRow};
use crate::query::sites::{self, SiteRow};
use crate::query::threads::{self, LiveThreads, ThreadRow};
use crate::query::{gpu, managed, notes};

/// Goes up when a field changes its meaning or goes away, but not for a new field.
const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    schema_version: u32,
    pub mode: &'static str,
    pub sample_bytes: Option<u64>,
    pub program: &'a str,
    pub pid: u32,
    pub started_unix_ms: u64,
    pub memprof_version: &'a str,
    pub reason: &'static str,
    pub reason_detail: Option<&'a str>,
    pub since_ns: u64,
    pub taken_ns: u64,
    pub domains: Vec<DomainRow<'a>>,
    pub findings: Vec<Finding>,
    /// The kinds of finding that were looked for, in every domain.
    pub looked_for: Vec<&'static str>,
    /// The kinds of finding that this profile could not show, and why.
    pub not_looked_for: Vec<String>,
    /// Absent unless a part of the run was asked for.
    pub period: Option<PeriodTable<'a>>,
    /// Domain by domain.
    pub sites: Vec<SiteRow<'a>>,
    pub types: Vec<BreakdownRow<'a>>,
    pub labels: Vec<BreakdownRow<'a>>,
    pub holders: Option<Holders<'a>>,
    scans: Vec<ScanRow<'a>>,
    pub scopes: Vec<ScopeRow<'a>>,
    pub threads: Vec<ThreadRow<'a>>,
    pub live_threads: Option<LiveThreads>,
    pub gpu: gpu::GpuReport<'a>,
    #[serde(flatten)]
    pub managed: managed::Tables<'a>,
    pub blocks: Vec<BlockRow<'a>>,
    /// Which blocks this mode cannot list.
    pub blocks_missing: Option<&'static str>,
    pub system: &'a System,
    pub resident: Option<Split>,
    pub resident_peak: Option<PeakRow<'a>>,
    /// The highest level that was seen.
    pressure: Option<Pressure>,
    #[serde(with = "Stored")]
    pub own_memory: OwnMemory,
    #[serde(with = "Stored")]
    pub limits: Vec<LimitPassed>,
    pub notes: Vec<String>,
}

pub(crate) fn report(profile: &Profile) -> Report<'_> {
    let (recording, process) = (&profile.recording, &profile.process);
    let (reason, reason_detail) = match &process.reason {
        Reason::Snapshot => ("snapshot", None),
        Reason::Exit => ("exit", None),
        Reason::Dump(detail) => ("dump", Some(detail.as_str())),
        Reason::Signal(detail) => ("signal", Some(detail.as_str())),
        Reason::Failure(detail) => ("failure", Some(detail.as_str())),
    };
    let coverage = findings::coverage(profile);
    Report {
        schema_version: SCHEMA_VERSION,
        mode: recording.mode.name(),
        sample_bytes: recording.sample_bytes,
        program: &process.program,
        pid: process.pid,
        started_unix_ms: process.started_unix_ms,
        memprof_version: &process.memprof_version,
        reason,
        reason_detail,
        since_ns: recording.since_ns,
        taken_ns: recording.taken_ns,
        domains: domains::table(recording),
        findings: findings::all(profile),
        looked_for: coverage.looked_for,
        not_looked_for: coverage.gaps,
        period: period::table(profile),
        sites: sites::of_all_domains(profile),
        types: breakdown::table(profile, By::Type),
        labels: breakdown::table(profile, By::Label),
        holders: holders::report(profile),
        scans: holders::scans(profile),
        scopes: scopes::table(profile),
        threads: threads::table(profile),
        live_threads: threads::live(profile),
        gpu: gpu::report(profile),
        managed: managed::tables(profile),
        blocks: blocks::table(profile),
        blocks_missing: blocks::missing(recording.mode),
        system: &process.system,
        resident: resident::now(profile),
        resident_peak: resident::peak(profile),
        pressure: process.system.highest_load.map(|load| load.pressure()),
        own_memory: recording.own_memory,
        limits: recording.limits.clone(),
        notes: notes::all(profile),
    }
}
