//! The figures of each scope, own and with its children.

use std::cmp::Reverse;

use memprof_runtime::raw::{CpuEvent, CpuEventCount, DomainId, ScopePathId, Snapshot, Uncounted};
use serde::Serialize;

use super::domains::{self};
use super::figures::{Figures, total};
use super::grouping::By;
use super::percentiles::Spread;
use super::selection::Selection;
use crate::base::order::Order;
use crate::profile::Profile;

/// The figures of one scope, from [`Profile::scopes`].
#[derive(Debug, Serialize)]
pub struct ScopeRow<'a> {
    pub(crate) name: &'a str,
    pub(crate) calls: u64,
    /// Those that had not ended. Absent after a reset: calls from before it may have ended since.
    pub(crate) open_calls: Option<u64>,
    /// Those whose futures were dropped before they completed, as a runtime does when it shuts down.
    pub(crate) cancelled_calls: Option<u64>,
    #[serde(flatten)]
    pub(crate) host: ScopeFigures,
    pub(crate) call_peak_bytes: u64,
    /// What other threads freed during the call with that peak, if it may have inflated the peak.
    pub(crate) freed_elsewhere_bytes: Option<u64>,
    /// Whether it counts the work of other threads.
    pub(crate) all_threads: bool,
    /// Its calls that overlapped other such calls, so that they counted each other's work.
    pub(crate) shared_calls: u64,
    /// Empty unless it asked for them.
    pub(crate) hardware_counters: Vec<EventRow>,
    pub(crate) duration_ns: Option<Spread>,
    pub(crate) bytes_per_call: Option<Spread>,
    /// The other domains in which it allocated or holds anything.
    pub(crate) domains: Vec<InDomain<'a>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct EventRow {
    pub event: &'static str,
    pub count: Option<u64>,
    /// Why there is no count.
    pub absent: Option<&'static str>,
}

impl EventRow {
    fn of(it: &CpuEventCount) -> Self {
        Self {
            event: match it.event {
                CpuEvent::CacheMisses => "cache misses",
                CpuEvent::TlbMisses => "TLB misses",
                CpuEvent::PageFaults => "page faults",
            },
            count: it.uncounted.is_none().then_some(it.count),
            absent: it.uncounted.map(|why| match why {
                Uncounted::Unsupported => "this system has no perf_event_open",
                Uncounted::Refused => {
                    "perf_event_open was refused: set kernel.perf_event_paranoid to 2 or less, and in a container allow that system call"
                }
                Uncounted::NoCounter => "this machine has no such counter, as is usual in a virtual one",
                Uncounted::NoDescriptor => "the process had no file descriptor left for the counter",
                Uncounted::Lost => "the counter was not there all the time: another program took it, the thread ran on a core without it, or its descriptor was closed",
            }),
        }
    }
}

/// Whether so much was freed on other threads that a call peak cannot be trusted.
pub(crate) fn is_inflated(call_peak_bytes: u64, freed_elsewhere_bytes: u64) -> bool {
    freed_elsewhere_bytes >= (call_peak_bytes / 4).max(256 << 10) && call_peak_bytes >= 256 << 10
}

/// A scope's figures in one domain.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct ScopeFigures {
    #[serde(flatten)]
    pub with_children: Figures,
    pub own_allocations: u64,
    pub own_allocated_bytes: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct InDomain<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub figures: ScopeFigures,
}

impl ScopeRow<'_> {
    /// With its children. Absent if it used none of a domain other than the host.
    pub(crate) fn figures(&self, domain: &str) -> Option<Figures> {
        let other = self.domains.iter().find(|it| it.name == domain);
        let host = (domain == "host").then_some(self.host);
        Some(host.or(other.map(|it| it.figures))?.with_children)
    }
}

/// Every scope, by allocated bytes on the host.
pub(crate) fn table(profile: &Profile) -> Vec<ScopeRow<'_>> {
    let (selection, recording) = (Selection::all(profile, By::Scope), &profile.recording);
    let host = in_domain(&selection, DomainId::HOST);
    let rows = recording
        .scopes
        .iter()
        .zip(host)
        .map(|(scope, host)| ScopeRow {
            name: &scope.name,
            calls: scope.calls,
            cancelled_calls: scope.cancelled_calls,
            open_calls: (recording.since_ns == 0).then(|| {
                let ended = total(scope.durations.histogram.iter().map(|it| it.1));
                scope.calls.saturating_sub(ended)
            }),
            host,
            call_peak_bytes: scope.call_peak_bytes,
            freed_elsewhere_bytes: Some(scope.freed_elsewhere_bytes)
                .filter(|&it| is_inflated(scope.call_peak_bytes, it)),
            all_threads: scope.all_threads_calls > 0,
            shared_calls: scope.shared_calls,
            hardware_counters: scope.cpu_events.iter().map(EventRow::of).collect(),
            duration_ns: Spread::of(&scope.durations),
            bytes_per_call: Spread::of(&scope.bytes_per_call),
            domains: Vec::new(),
        });
    let mut rows: Vec<_> = rows.collect();
    let is_used =
        |it: &Figures| it.allocations > 0 || it.live_bytes.max(it.bytes_at_peak) > Some(0);
    for (id, domain) in domains::all(recording).skip(1) {
        for (row, figures) in rows.iter_mut().zip(in_domain(&selection, id)) {
            if is_used(&figures.with_children) {
                row.domains.push(InDomain {
                    name: &domain.name,
                    figures,
                });
            }
        }
    }
    // The runtime keeps some names in reserve, such as the one that others fold into.
    rows.retain(|row| row.calls > 0 || is_used(&row.host.with_children) || !row.domains.is_empty());
    rows.order_by_key(|row| (Reverse(row.host.with_children.allocated_bytes), row.name));
    rows
}

/// In the order of the scopes.
fn in_domain(selection: &Selection<'_>, domain: DomainId) -> Vec<ScopeFigures> {
    let figures = selection.figures(domain);
    let rows = selection
        .totals(domain)
        .into_iter()
        .map(|sums| ScopeFigures {
            with_children: figures(sums),
            ..ScopeFigures::default()
        });
    let mut rows: Vec<_> = rows.collect();
    for own in selection.rows(domain) {
        let row = &mut rows[own.key.index()];
        (row.own_allocations, row.own_allocated_bytes) =
            (own.sums.allocations, own.sums.allocated_bytes);
    }
    // The first symbol stands for no scope.
    rows.split_off(1)
}

/// The name of the innermost scope of a path.
pub(crate) fn innermost(recording: &Snapshot, path: ScopePathId) -> Option<&str> {
    let found = recording.scope_paths.get(path.index());
    let scope = found.filter(|_| path != ScopePathId::NONE)?.scope;
    Some(&recording.scopes.get(scope.index())?.name)
}
