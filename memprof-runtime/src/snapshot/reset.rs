//! Resets, and the totals that are cheap to read.
//!
//! A counter has one writer, so no other thread can zero it. A reset of the cumulative figures
//! keeps their values as a baseline instead, which every later reading subtracts.

use crate::data::raw::{self, DomainId, Snapshot};
use crate::ledger::LEDGER;
use crate::record::{domain, malloc, scope, state, thread};
use crate::snapshot::{copy, tables::Tables};
use crate::store::Lock;
use crate::sys::clock;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Protects the snapshot of the last reset.
static BASELINE: Lock<Option<Arc<Snapshot>>> = Lock::resetting(None, || None);
static PEAK_SINCE_NS: AtomicU64 = AtomicU64::new(0);

/// Makes what is live now the peak of every domain.
pub fn reset_peak() {
    if state::is_recording() {
        PEAK_SINCE_NS.store(clock::now_ns(), Relaxed);
        domain::ids().for_each(|domain| LEDGER.reset_peak(domain));
        super::scan::forget();
    }
}

pub(crate) fn peak_since_ns() -> u64 {
    PEAK_SINCE_NS.load(Relaxed)
}

/// Starts the peak and every cumulative figure again. What is live stays live.
pub fn reset_all() {
    if !state::is_recording() {
        return;
    }
    thread::internal(|| {
        let (mut now, tables) = copy::since_start();
        tables.copy_into(&mut now);
        let baseline = Arc::new(Snapshot {
            taken_ns: now.taken_ns,
            domains: now.domains,
            scopes: now.scopes,
            tallies: now.tallies,
            sites: now.sites,
            ..Snapshot::default()
        });
        let _earlier = BASELINE.lock().replace(baseline);
        scope::forget_extremes();
        LEDGER.forget_freed_blocks();
        reset_peak();
    });
}

/// A domain's totals.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// The domain's name.
    pub name: &'static str,
    /// Successful allocations, reallocs included.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// Allocated and not yet freed. Absent if frees cannot be seen.
    pub live_bytes: Option<u64>,
    /// The highest live bytes. Absent likewise.
    pub peak_bytes: Option<u64>,
}

/// The totals of each domain, the host first, without a scan of the sites or an allocation.
pub fn totals() -> impl Iterator<Item = Totals> {
    let domains = state::is_recording()
        .then(domain::ids)
        .into_iter()
        .flatten();
    domains.map(|id: DomainId| {
        let now = malloc::totals(id).unwrap_or_else(|| {
            let (allocations, allocated_bytes) = domain::cumulative(id);
            raw::Domain {
                allocations,
                allocated_bytes,
                live_bytes: LEDGER.live_bytes(id).max(0) as u64,
                peak_bytes: LEDGER.peak_bytes(id),
                ..raw::Domain::default()
            }
        });
        let baseline = BASELINE.lock().clone();
        let before = baseline
            .as_ref()
            .and_then(|baseline| baseline.domains.get(id.index()));
        let frees_seen = domain::frees_unseen(id).is_none();
        Totals {
            name: domain::name(id),
            allocations: now
                .allocations
                .saturating_sub(before.map_or(0, |before| before.allocations)),
            allocated_bytes: now
                .allocated_bytes
                .saturating_sub(before.map_or(0, |before| before.allocated_bytes)),
            live_bytes: frees_seen.then_some(now.live_bytes),
            peak_bytes: frees_seen.then_some(now.peak_bytes),
        }
    })
}

fn less(figure: &mut u64, before: u64) {
    *figure = figure.saturating_sub(before);
}

fn less_each(histogram: &mut raw::Histogram, before: &raw::Histogram) {
    // Durations are scaled by a rate that is measured anew, so their bounds drift a little.
    for &(bound, count) in before {
        if let Some(nearest) = histogram
            .iter_mut()
            .min_by_key(|(other, _)| other.abs_diff(bound))
            && nearest.0.abs_diff(bound) <= bound / 32
        {
            less(&mut nearest.1, count);
        }
    }
    histogram.retain(|&(_, count)| count > 0);
}

pub(crate) fn subtract_baseline(now: &mut Snapshot, tables: &mut Tables) {
    let Some(before) = BASELINE.lock().clone() else {
        return;
    };
    now.since_ns = before.taken_ns;
    for (now, before) in now.domains.iter_mut().zip(&before.domains) {
        less(&mut now.allocations, before.allocations);
        less(&mut now.allocated_bytes, before.allocated_bytes);
    }
    for now in &mut now.tallies {
        if let Ok(found) = before
            .tallies
            .binary_search_by_key(&(now.path, now.thread), |tally| (tally.path, tally.thread))
        {
            less(&mut now.allocations, before.tallies[found].allocations);
            less(
                &mut now.allocated_bytes,
                before.tallies[found].allocated_bytes,
            );
        }
    }
    now.tallies.retain(|tally| tally.allocations > 0);
    for (now, before) in now.scopes.iter_mut().zip(&before.scopes) {
        less(&mut now.calls, before.calls);
        less(&mut now.all_threads_calls, before.all_threads_calls);
        less(&mut now.shared_calls, before.shared_calls);
        for (now, before) in now.cpu_events.iter_mut().zip(&before.cpu_events) {
            less(&mut now.count, before.count);
        }
        if let Some(cancelled) = &mut now.cancelled_calls {
            less(cancelled, before.cancelled_calls.unwrap_or(0));
        }
        for (now, before) in [
            (&mut now.durations, &before.durations),
            (&mut now.bytes_per_call, &before.bytes_per_call),
        ] {
            less_each(&mut now.histogram, &before.histogram);
            now.sum = if now.histogram.is_empty() {
                0
            } else {
                now.sum.saturating_sub(before.sum)
            };
        }
    }
    for (now, before) in tables.totals.iter_mut().zip(&before.sites) {
        less(&mut now.allocations, before.allocations);
        less(&mut now.allocated_bytes, before.allocated_bytes);
    }
    tables.baseline = Some(before);
}

/// What [`subtract_baseline`] has left to do for a site.
pub(super) fn subtract_site(now: &mut raw::Site, before: &raw::Site) {
    less(&mut now.padding_bytes, before.padding_bytes);
    less_each(&mut now.sizes, &before.sizes);
    less_each(&mut now.lifetimes, &before.lifetimes);
    if let (Some(now), Some(before)) = (&mut now.reallocs, &before.reallocs) {
        less(&mut now.count, before.count);
        less(&mut now.grown, before.grown);
        less(&mut now.outgrown_bytes, before.outgrown_bytes);
        less_each(&mut now.chain_lengths, &before.chain_lengths);
        less_each(&mut now.final_sizes, &before.final_sizes);
    }
}
