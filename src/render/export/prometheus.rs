//! Prometheus's text format. A figure that was not measured has no series.

use std::collections::BTreeMap;
use std::fmt::Write;

use memprof_runtime::raw::{Gauge, Snapshot};
use rustc_hash::FxHashSet;

use crate::base::order::distinct;
use crate::profile::system::System;
use crate::profile::{Profile, printable};
use crate::query::figures::{Figures, Metric};
use crate::query::{domains, scopes};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Those that allocated most have series.
const MAX_SCOPES: usize = 100;

/// The name after `memprof_`, and the help text. A name that ends in `_total` is a counter.
type Family = (&'static str, &'static str);

/// The lines of each family, which must stand together.
#[derive(Default)]
struct Families(BTreeMap<Family, String>);

pub(crate) fn text(profile: &Profile) -> String {
    let (recording, process) = (&profile.recording, &profile.process);
    let mut families = Families::default();
    let labels = [
        ("program", &*process.program),
        ("mode", recording.mode.name()),
        ("version", &process.memprof_version),
    ];
    families.add(("info", "What is recording. Always 1."), &labels, 1);
    families.recorder(recording);
    families.domains(recording);
    families.gpus(recording);
    families.scopes(profile);
    families.system(&process.system);

    let mut out = String::new();
    for ((name, help), lines) in families.0 {
        let is_counter = name.ends_with("_total");
        let kind = if is_counter { "counter" } else { "gauge" };
        out += &format!("# HELP memprof_{name} {help}\n# TYPE memprof_{name} {kind}\n{lines}");
    }
    out
}

impl Families {
    fn add(&mut self, family: Family, labels: &[(&str, &str)], value: impl Into<Option<u64>>) {
        let Some(value) = value.into() else { return };
        let lines = self.0.entry(family).or_default();
        _ = write!(lines, "memprof_{}", family.0);
        for (at, (name, text)) in labels.iter().enumerate() {
            let text = printable(text).replace('\\', r"\\").replace('"', "\\\"");
            let before = if at == 0 { '{' } else { ',' };
            _ = write!(lines, "{before}{name}=\"{text}\"");
        }
        let end = if labels.is_empty() { "" } else { "}" };
        _ = writeln!(lines, "{end} {value}");
    }

    fn recorder(&mut self, recording: &Snapshot) {
        let own = recording.own_memory;
        for (part, bytes) in [
            ("tables", own.table_bytes),
            ("heap", own.heap_bytes),
            ("tags", own.tag_bytes),
        ] {
            let family = ("own_bytes", "What memprof holds, which no domain counts.");
            self.add(family, &[("part", part)], bytes);
        }
        let family = (
            "sample_interval_bytes",
            "The mean distance between samples.",
        );
        self.add(family, &[], recording.sample_bytes);
        let kinds = recording.limits.iter().map(|limit| &*limit.kind);
        for kind in distinct(kinds) {
            let family = (
                "limit_passed",
                "A limit of recording that was passed. Always 1.",
            );
            self.add(family, &[("kind", kind)], 1);
        }
    }

    fn domains(&mut self, recording: &Snapshot) {
        for row in domains::table(recording) {
            for (name, help, value) in [
                (
                    "allocations_total",
                    "Allocations, reallocs included.",
                    Some(row.allocations),
                ),
                (
                    "allocated_bytes_total",
                    "Bytes allocated.",
                    Some(row.allocated_bytes),
                ),
                (
                    "live_bytes",
                    "Bytes allocated and not yet freed.",
                    row.live_bytes,
                ),
                ("peak_bytes", "The highest live bytes.", row.peak_bytes),
                (
                    "peak_error_bytes",
                    "By how much the true peak can differ.",
                    row.peak_error_bytes,
                ),
            ] {
                self.add((name, help), &[("domain", row.name)], value);
            }
        }
    }

    fn gpus(&mut self, recording: &Snapshot) {
        for series in &recording.timeline.series {
            let family = match series.gauge {
                Gauge::Live | Gauge::High | Gauge::Resident | Gauge::Threads => continue,
                Gauge::Allocated => ("gpu_used_bytes", "What wgpu's allocator has handed out."),
                Gauge::Reserved => ("gpu_reserved_bytes", "What wgpu's allocator holds."),
                Gauge::DriverUsage => ("gpu_driver_usage_bytes", "What the driver says is used."),
                Gauge::DriverBudget => ("gpu_driver_budget_bytes", "What the driver allows."),
                Gauge::Staging => ("gpu_staging_bytes", "Staging memory for uploads."),
                Gauge::Retained => ("gpu_retained_bytes", "Dropped, and not yet released."),
            };
            if let Some(domain) = recording.domains.get(series.domain.index()) {
                let now = series.values.last().copied().flatten();
                self.add(family, &[("domain", &domain.name)], now);
            }
        }
    }

    fn scopes(&mut self, profile: &Profile) {
        let rows = scopes::table(profile);
        // Two names can be printed alike, and a series must not be there twice.
        let mut seen = FxHashSet::default();
        let unique = rows.iter().filter(|row| seen.insert(printable(row.name)));
        let shown: Vec<_> = unique.take(MAX_SCOPES).collect();
        let family = ("scopes_omitted", "Scopes that have no series here.");
        self.add(family, &[], (rows.len() - shown.len()) as u64);
        for row in shown {
            let labels = [("scope", row.name)];
            self.add(
                ("scope_calls_total", "Calls that began."),
                &labels,
                row.calls,
            );
            let family = (
                "scope_call_peak_bytes",
                "The most that one call held on the host.",
            );
            self.add(family, &labels, row.call_peak_bytes);
            self.scope_figures(row.name, "host", &row.host.with_children);
            for domain in &row.domains {
                self.scope_figures(row.name, domain.name, &domain.figures.with_children);
            }
        }
    }

    fn scope_figures(&mut self, scope: &str, domain: &str, figures: &Figures) {
        let live = match figures.error(Metric::Live).is_some() {
            false => (
                "scope_live_bytes",
                "Live bytes of a scope and its children.",
            ),
            true => (
                "scope_live_estimate_bytes",
                "Live bytes of a scope and its children, from samples.",
            ),
        };
        for (family, metric) in [
            (
                (
                    "scope_allocations_total",
                    "Allocations of a scope and its children.",
                ),
                Metric::Allocations,
            ),
            (
                (
                    "scope_allocated_bytes_total",
                    "Bytes allocated by a scope and its children.",
                ),
                Metric::Allocated,
            ),
            (live, Metric::Live),
        ] {
            self.add(
                family,
                &[("scope", scope), ("domain", domain)],
                figures.get(metric),
            );
        }
    }

    fn system(&mut self, system: &System) {
        let family = ("resident_bytes", "The resident set of the process.");
        self.add(family, &[], system.resident_bytes);
        let family = ("swapped_bytes", "What the process has in swap.");
        self.add(family, &[], system.swapped_bytes);
        let Some(load) = system.load else { return };
        for (name, help, value) in [
            (
                "memory_limit_bytes",
                "The nearest limit: a cgroup's, or physical memory.",
                load.limit_bytes,
            ),
            (
                "memory_used_bytes",
                "Use by every process under that limit.",
                load.used_bytes,
            ),
            (
                "pressure_level",
                "From 0 (low) to 4 (critical).",
                load.pressure() as u64,
            ),
        ] {
            self.add((name, help), &[], value);
        }
    }
}
