//! `retention`: the process holds far more RAM than its live heap explains.

use memprof_runtime::raw::{DomainId, Gauge, HistoryPoint, Snapshot};

use super::small_blocks::MOST_OVERHEAD_BYTES;
use super::{Finding, Search, Stake, Thresholds};
use crate::base::units::bytes;
use crate::profile::Reason;
use crate::query::askers::Asker;
use crate::query::figures::total;
use crate::query::resident::Resident;

pub(super) fn judge(search: &Search<'_>) -> Option<Finding> {
    let (profile, limits, askers) = (search.profile, search.limits, search.askers);
    let (recording, resident) = (&profile.recording, Resident::of(profile)?);
    let host = || askers.iter().filter(|asker| asker.domain == DomainId::HOST);
    // Blocks' headers are the business of `small-blocks`. A driver's memory, and that of a domain
    // which the user declared, is resident but not on the heap.
    let headers =
        total(host().map(|asker| asker.sums.live_blocks)).saturating_mul(MOST_OVERHEAD_BYTES);
    let has_other_domains = recording
        .domains
        .iter()
        .skip(1)
        .any(|it| it.allocations > 0);
    let rest = if has_other_domains {
        0
    } else {
        resident.other_bytes.saturating_sub(headers)
    };
    // Every program frees its data as it ends, and no allocator hurries to give that back.
    let totals = recording.domains.first()?;
    let shrank = totals.peak_bytes.saturating_sub(totals.live_bytes) > limits.retention_bytes / 2;
    let ending = profile.process.reason == Reason::Exit && shrank && !ran_on(recording, limits);
    let free = resident.allocator_free_bytes.unwrap_or(0);
    let excess = free.saturating_add(rest);
    if ending || excess < limits.retention_bytes || excess < resident.heap_bytes {
        return None;
    }

    let mut finding = search.finding(DomainId::HOST, Stake::Bytes(excess));
    let released = |asker: &&Asker<'_>| {
        asker
            .sums
            .bytes_at_peak
            .saturating_sub(asker.sums.live_bytes)
    };
    let freer = host()
        .max_by_key(released)
        .filter(|it| released(it) >= excess / 4);
    let is_glibc = profile.process.system.allocator_free_bytes.is_none();
    let advice = match resident.allocator_free_bytes {
        Some(_) if free >= rest && is_glibc => {
            "blocks that are still live pin the freed ones around them: give the short-lived data one buffer or an arena, call malloc_trim(0) after freeing it, or use an allocator that returns pages"
        }
        Some(_) if free >= rest => {
            "make the allocator return free pages sooner (its decay or purge setting), or give the short-lived data one buffer or an arena"
        }
        Some(_) => {
            "this memory is not Rust's heap: look at C libraries, anonymous mappings and thread stacks, in /proc/PID/smaps"
        }
        None => {
            "either the allocator holds it free, which memprof::set_allocator_free_bytes would show, or it belongs to C libraries, anonymous mappings or thread stacks"
        }
    };
    let mut evidence = format!(
        "{} is resident: {}",
        bytes(resident.bytes),
        resident.parts()
    );
    if let Some(asker) = freer.filter(|_| free >= rest || resident.allocator_free_bytes.is_none()) {
        finding = finding.at(profile, asker.ids.iter().copied());
        let freed = search.marks(asker.domain).bytes(released(&asker));
        evidence += &format!("; this line has freed {freed} since the peak");
    }
    finding.figures.extend(
        resident
            .allocator_free_bytes
            .map(|it| ("allocator_free_bytes", it)),
    );
    Some(
        finding
            .saying(evidence, advice)
            .with_figure("resident_bytes", resident.bytes)
            .with_figure("heap_bytes", resident.heap_bytes)
            .with_figure("own_bytes", resident.own_bytes)
            .with_figure("other_bytes", resident.other_bytes),
    )
}

/// Whether the program went on, for a while or to a checkpoint, with its heap as small as it is
/// at the end.
fn ran_on(recording: &Snapshot, limits: &Thresholds) -> bool {
    let live_bytes = recording.domains.first().map_or(0, |host| host.live_bytes);
    let level = live_bytes.saturating_add(limits.retention_bytes / 2);
    let timeline = &recording.timeline;
    let mut series = timeline.series.iter();
    let highs = series.find(|it| (it.domain, it.gauge) == (DomainId::HOST, Gauge::High));
    let points = highs
        .into_iter()
        .flat_map(|it| timeline.times_ns.iter().zip(&it.values));
    let since_ns = points
        .rev()
        .find(|(_, high)| **high > Some(level))
        .map_or(0, |it| *it.0);
    recording.taken_ns.saturating_sub(since_ns) >= limits.retention_time_ns
        || came_down_to_a_checkpoint(recording, level)
}

fn came_down_to_a_checkpoint(recording: &Snapshot, level: u64) -> bool {
    let is_low = |point: &&HistoryPoint| total(point.live_bytes.iter().map(|it| it.1)) <= level;
    let low_end = recording.history.iter().rev().take_while(is_low);
    let fell = low_end.clone().count() < recording.history.len();
    fell && low_end.into_iter().any(|point| point.checkpoint.is_some())
}
