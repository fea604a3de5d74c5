//! Measures the program's work, and says when it is enough for a new point.

use crate::data::raw::{HistoryPoint, Work};
use crate::ledger::LEDGER;
use crate::record::domain;
use crate::snapshot::scan;
use crate::sys::{self, clock};

/// The bounds of the wait between two looks.
const STEP_NS: (u64, u64) = (4_000_000, 50_000_000);
/// A pause between two pieces of work counts as active time up to this length.
const LONGEST_PAUSE_NS: u64 = 100_000_000;
/// Less processor time than this between two looks is the error of reading two clocks.
const LEAST_CPU_NS: u64 = 10_000;
/// A point is due when a measure of work has grown by one part in this many.
const PARTS: u64 = 128;

#[derive(Default)]
pub(super) struct Meter {
    /// As of the last look.
    work: Work,
    live_bytes: u64,
    highest_bytes: u64,
    /// The last look that found work.
    worked_ns: u64,
    /// How long the program's threads had been scanning by the last look.
    scanned_ns: u64,
}

fn live_by_domain() -> impl Iterator<Item = u64> {
    domain::ids().map(|id| LEDGER.live_bytes(id).max(0) as u64)
}

impl Meter {
    /// The counts are those of now, and the times those of the last look.
    fn work(&self) -> Work {
        let mut work = Work {
            allocations: 0,
            allocated_bytes: 0,
            ..self.work
        };
        for (allocations, bytes) in domain::ids().map(domain::cumulative) {
            work.allocations += allocations;
            work.allocated_bytes = work.allocated_bytes.saturating_add(bytes);
        }
        work
    }

    /// A point for now, without its sites.
    pub(super) fn point(&self) -> HistoryPoint {
        HistoryPoint {
            time_ns: clock::now_ns(),
            work: Some(self.work()),
            domain_bytes: live_by_domain().collect(),
            ..HistoryPoint::default()
        }
    }

    /// Whether a point is due after `last`.
    pub(super) fn look(&mut self, last: Option<&HistoryPoint>) -> bool {
        // A scan at a high runs on one of the program's threads, and is none of its work.
        let (quiet, cpu_ns) = (scan::quiet_since(), sys::cpu_ns_of_other_threads());
        let [scanned_ns, scan_cpu_ns] = scan::spent_by_program_ns();
        if quiet.is_none() || quiet != scan::quiet_since() {
            return false;
        }
        let paused_ns = scanned_ns - std::mem::replace(&mut self.scanned_ns, scanned_ns);
        self.worked_ns = clock::now_ns().min(self.worked_ns + paused_ns);
        let work = Work {
            cpu_ns: cpu_ns.map(|it| it.saturating_sub(scan_cpu_ns)),
            ..self.work()
        };
        let live_bytes = live_by_domain().fold(0, u64::saturating_add);
        self.note(
            clock::now_ns(),
            work,
            live_bytes,
            last.and_then(|it| it.work),
        )
    }

    fn note(&mut self, now_ns: u64, mut work: Work, live_bytes: u64, saved: Option<Work>) -> bool {
        let cpu = |work: Work| work.cpu_ns.unwrap_or(0);
        let cpu_ns = cpu(work).saturating_sub(cpu(self.work));
        let worked = work.allocations != self.work.allocations
            || live_bytes != self.live_bytes
            || cpu_ns >= LEAST_CPU_NS;
        if worked {
            let since_ns = now_ns - std::mem::replace(&mut self.worked_ns, now_ns);
            work.active_ns += since_ns.min(LONGEST_PAUSE_NS.max(cpu_ns));
            work.cpu_ns = work.cpu_ns.max(self.work.cpu_ns);
            (self.work, self.live_bytes) = (work, live_bytes);
        }
        let Some(saved) = saved else { return true };
        let grew = |now: u64, before: u64| now.saturating_sub(before) > before / PARTS;
        let is_due = grew(self.work.active_ns, saved.active_ns)
            || grew(self.work.allocations, saved.allocations)
            || grew(cpu(self.work), cpu(saved))
            || grew(live_bytes, self.highest_bytes)
            // What a spell of work left is kept, before the program can end and free it.
            || (now_ns - self.worked_ns >= LONGEST_PAUSE_NS && self.work.active_ns > saved.active_ns);
        if is_due {
            self.highest_bytes = self.highest_bytes.max(live_bytes);
        }
        is_due
    }

    /// The wait until the next look. It is short in a young run, and when work has just been seen.
    pub(super) fn step_ns(&self) -> u64 {
        let idle_ns = clock::now_ns().saturating_sub(self.worked_ns);
        let step_ns = (self.work.active_ns / (2 * PARTS)).max(idle_ns / 8);
        step_ns.clamp(STEP_NS.0, STEP_NS.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_spell_takes_no_point_and_hardly_any_active_time() {
        let (mut meter, mut saved, mut points) = (Meter::default(), None, [0; 3]);
        let mut allocations = 0;
        // A second of work, an idle hour, and a second of work, in steps of 10 ms.
        for step in 1..=360_200 {
            let spell = usize::from(step > 110) + usize::from(step > 360_100);
            allocations += u64::from(step <= 100 || spell == 2);
            let work = Work {
                allocations,
                ..meter.work
            };
            if meter.note(step * 10_000_000, work, 0, saved) {
                saved = Some(meter.work);
                points[spell] += 1;
            }
        }
        assert!(
            points[0] >= 50 && points[1] == 0 && points[2] >= 50,
            "{points:?}"
        );
        assert_eq!(meter.work.active_ns, 1_990_000_000 + LONGEST_PAUSE_NS);
    }
}
