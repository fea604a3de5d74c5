//! The limits of `#[track_mem]`: watching a call, and saying what it broke.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use memprof_runtime::internal;
use memprof_runtime::scope::{Measurement, heap_level_kib, heap_rise_since};

use super::blame::{self, Rank};
use super::measure::try_probe;
use super::usage::Usage;
use crate::query::{notes, scopes};

/// One function's limits, as the attribute writes them.
pub struct Limits {
    /// Makes the scope's name.
    pub name: fn() -> String,
    /// `max_allocations`.
    pub allocations: Option<u64>,
    /// `max_allocated_bytes`.
    pub allocated_bytes: Option<u64>,
    /// `max_peak_bytes`.
    pub peak_bytes: Option<u64>,
    /// Panics at the attribute's place in the source. Absent with `on_limit = "report"`.
    pub panic: Option<fn(&str)>,
    /// How often the function's failures were reported.
    pub reports: &'static Reports,
}

/// Counts the failures of one function that did not panic.
#[derive(Default)]
pub struct Reports(AtomicU64);

impl Reports {
    /// None yet.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }
}

/// One call that is held to its limits.
pub(super) struct Watch {
    limits: &'static Limits,
    pub(super) measurement: Measurement,
    began_in_panic: bool,
    heap_level_kib: i32,
}

impl Watch {
    /// Fails, as the limits say, if nothing is recorded.
    pub(super) fn begin(limits: &'static Limits) -> Option<Self> {
        let measurement = try_probe().inspect_err(|why| {
            let message = || format!("the limits of {} cannot be checked: {why}", (limits.name)());
            limits.fail(|failures| failures == 1, message);
        });
        Some(Self {
            limits,
            measurement: measurement.ok()?,
            began_in_panic: thread::panicking(),
            heap_level_kib: heap_level_kib(),
        })
    }

    /// Judges the call, which has ended. One that ended in a panic has failed already.
    pub(super) fn check(self) {
        if thread::panicking() && !self.began_in_panic {
            return;
        }
        let (limits, usage) = (self.limits, Usage::read(&self.measurement));
        if limits.broken(&usage).next().is_some() {
            // The first, tenth, hundredth and so on: a hot function must not flood the log.
            let is_due = |failures: u64| 10_u64.pow(failures.ilog10()) == failures;
            let freed_elsewhere =
                (usage.net_bytes - heap_rise_since(self.heap_level_kib)).max(0) as u64;
            let is_inflated = limits.peak_bytes.is_some_and(|it| usage.peak_bytes > it)
                && scopes::is_inflated(usage.peak_bytes, freed_elsewhere);
            limits.fail(is_due, || {
                crate::process::dump::at_broken_limit(limits.name);
                let note = is_inflated.then(|| format!("\n  {}", notes::inflated(freed_elsewhere)));
                limits.describe(&usage) + &note.unwrap_or_default()
            });
        }
    }
}

/// A limit that a call went past.
struct Broken {
    option: &'static str,
    limit: u64,
    figure: u64,
    rank: Rank,
}

impl Limits {
    fn broken(&self, usage: &Usage) -> impl Iterator<Item = Broken> {
        [
            (
                "max_allocations",
                self.allocations,
                usage.allocations,
                Rank::Allocations,
            ),
            (
                "max_allocated_bytes",
                self.allocated_bytes,
                usage.allocated_bytes,
                Rank::Bytes,
            ),
            (
                "max_peak_bytes",
                self.peak_bytes,
                usage.peak_bytes,
                Rank::Bytes,
            ),
        ]
        .into_iter()
        .filter_map(|(option, limit, figure, rank)| {
            let limit = limit.filter(|&limit| figure > limit)?;
            Some(Broken {
                option,
                limit,
                figure,
                rank,
            })
        })
    }

    fn describe(&self, usage: &Usage) -> String {
        let lines = self.broken(usage).map(
            |Broken {
                 option,
                 limit,
                 figure,
                 rank,
             }| {
                let (limit, figure) = match rank {
                    Rank::Allocations => (limit.to_string(), blame::allocations(figure)),
                    Rank::Bytes => (blame::bytes(limit), blame::bytes(figure)),
                };
                format!("{option} = {limit} with {figure}")
            },
        );
        let broken = lines.collect::<Vec<_>>().join(", and ");
        let rank = self
            .broken(usage)
            .next()
            .map_or(Rank::Bytes, |first| first.rank);
        format!("{} broke {broken}{}", (self.name)(), usage.blame(rank))
    }

    /// Panics, or prints if that was asked for or if a second panic would abort the program.
    fn fail(&self, is_due: impl FnOnce(u64) -> bool, message: impl FnOnce() -> String) {
        if let Some(panic) = self.panic.filter(|_| !thread::panicking()) {
            return panic(&internal(|| format!("memprof: {}", message())));
        }
        let failures = self.reports.0.fetch_add(1, Ordering::Relaxed) + 1;
        if is_due(failures) {
            internal(|| {
                let text = match failures {
                    1 => format!("memprof: {}\n", message()),
                    _ => format!("memprof: for the {failures}th time, {}\n", message()),
                };
                // `eprint!` would panic if stderr were closed.
                let _ = io::stderr().write_all(text.as_bytes());
            });
        }
    }
}
