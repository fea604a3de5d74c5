//! When the heap is scanned, and which scans are kept.

use crate::data::heap::Scan;
use crate::data::limits::KEPT_SCANS;
use std::sync::Arc;

/// Below this, the heap is only scanned by the clock.
const LEAST_HIGH_BYTES: u64 = 64 << 10;
/// A high that is this much over the fullest scan is always scanned. That keeps the fullest scan
/// above two thirds of the peak, with room for what threads have not published.
const NECESSARY_RISE: f64 = 1.4;
/// One that is this much over it is scanned if there is time.
const WELCOME_RISE: f64 = 1.1;
/// Scans at such highs get this part of the run, and so do scans by the clock.
const TIME_DIVISOR: u64 = 32;
/// What each may take on top of that, so that a short run has enough scans to compare.
const FREE_NS: [u64; 2] = [250_000_000, 1_000_000_000];
/// Between those scans the program runs for at least this many times as long as one takes.
const REST_FACTOR: u64 = 3;
const INTERVALS_NS: (u64, u64) = (100_000_000, 300_000_000_000);

/// Why the heap is scanned.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    High,
    Clock,
    /// The program or its end asked.
    Request,
}

pub(super) struct Schedule {
    /// Oldest first.
    pub(super) scans: Vec<Arc<Scan>>,
    /// Scans that were thinned out at a high, on a thread of the program's. If that freed them, glibc
    /// would hand it blocks from the arena of memprof's thread, which changes the heap's layout.
    retired: Vec<Arc<Scan>>,
    /// The live bytes at the fullest scan.
    fullest_bytes: u64,
    /// The live bytes at which a scan was last put off for lack of time.
    put_off_bytes: u64,
    last_end_ns: u64,
    pub(super) last_duration_ns: u64,
    last_cpu_ns: u64,
    last_bytes: u64,
    /// The processor time of the scans that could have been left out, at highs and by the clock.
    /// On a busy machine they take longer, but so does the program.
    spent_ns: [u64; 2],
    /// What all scans took.
    total_ns: u64,
}

impl Schedule {
    pub(super) const fn new() -> Self {
        Self {
            scans: Vec::new(),
            retired: Vec::new(),
            fullest_bytes: 0,
            put_off_bytes: 0,
            last_end_ns: 0,
            last_duration_ns: 0,
            last_cpu_ns: 0,
            last_bytes: 0,
            spent_ns: [0; 2],
            total_ns: 0,
        }
    }

    fn risen(&self, factor: f64) -> u64 {
        LEAST_HIGH_BYTES.max((self.fullest_bytes as f64 * factor) as u64)
    }

    /// The live bytes from which a high is worth a look.
    pub(super) fn next_high_bytes(&self) -> u64 {
        let again = self.put_off_bytes + self.put_off_bytes / 32;
        self.risen(WELCOME_RISE)
            .max(again)
            .min(self.risen(NECESSARY_RISE))
    }

    /// When there is time for another scan of this cause. One of a heap that has shrunk is cheaper.
    fn affordable_ns(&self, cause: Cause, live_bytes: u64) -> u64 {
        let share = (live_bytes as f64 / self.last_bytes.max(1) as f64).min(1.0);
        let [cpu_ns, duration_ns] =
            [self.last_cpu_ns, self.last_duration_ns].map(|it| (it as f64 * share) as u64);
        let spent_ns = self.spent_ns[cause as usize] + cpu_ns;
        let owed_ns = spent_ns.saturating_sub(FREE_NS[cause as usize]);
        (owed_ns * TIME_DIVISOR).max(self.last_end_ns + REST_FACTOR * duration_ns)
    }

    fn next_by_clock_ns(&self, live_bytes: u64) -> u64 {
        let interval_ns = (self.last_end_ns / 8).clamp(INTERVALS_NS.0, INTERVALS_NS.1);
        (self.last_end_ns + interval_ns).max(self.affordable_ns(Cause::Clock, live_bytes))
    }

    /// How long no scan by the clock can be due, even if the heap shrinks.
    pub(super) fn wait_by_clock_ns(&self, now_ns: u64) -> u64 {
        (self.next_by_clock_ns(0).saturating_sub(now_ns)).max(INTERVALS_NS.0)
    }

    pub(super) fn is_due(&mut self, cause: Cause, live_bytes: u64, now_ns: u64) -> bool {
        match cause {
            Cause::Request => true,
            Cause::Clock => now_ns >= self.next_by_clock_ns(live_bytes),
            Cause::High if live_bytes < self.next_high_bytes() => false,
            Cause::High => {
                self.put_off_bytes = live_bytes;
                live_bytes >= self.risen(NECESSARY_RISE)
                    || now_ns >= self.affordable_ns(cause, live_bytes)
            }
        }
    }

    /// Notes a scan, or an attempt that failed, at which this much was live.
    pub(super) fn add(
        &mut self,
        cause: Cause,
        live_bytes: u64,
        (began_ns, end_ns): (u64, u64),
        cpu_ns: u64,
        scan: Option<Scan>,
    ) {
        (self.last_end_ns, self.last_duration_ns) = (end_ns, end_ns - began_ns);
        (self.last_cpu_ns, self.last_bytes) = (cpu_ns, live_bytes);
        if cause == Cause::Clock || cause == Cause::High && live_bytes < self.risen(NECESSARY_RISE)
        {
            self.spent_ns[cause as usize] += cpu_ns;
        }
        self.fullest_bytes = self.fullest_bytes.max(live_bytes);
        let earlier_scans_ns = self.total_ns;
        self.total_ns += self.last_duration_ns;
        // An attempt fails for lack of memory, so after one nothing may be allocated.
        if let Some(scan) = scan {
            // Growing later would free a buffer that another thread made.
            for list in [&mut self.scans, &mut self.retired] {
                list.reserve_exact((KEPT_SCANS + 1).saturating_sub(list.len()));
            }
            self.scans.push(Arc::new(Scan {
                earlier_scans_ns,
                ..scan
            }));
        }
        if self.scans.len() > KEPT_SCANS {
            self.thin();
        }
        if cause != Cause::High {
            self.retired.clear();
        }
    }

    /// Drops the scan whose neighbours are closest in time and size, but never the fullest or one
    /// of the last two.
    fn thin(&mut self) {
        let points = Vec::from_iter(self.scans.iter().map(|scan| (scan.time_ns, scan.bytes())));
        let fullest = points.iter().map(|point| point.1).max().unwrap_or(0);
        let distance = |a: (u64, u64), b: (u64, u64)| {
            (b.0 - a.0) as f64 / self.last_end_ns as f64
                + a.1.abs_diff(b.1) as f64 / fullest.max(1) as f64
        };
        let loss = |at: usize| {
            let before = at.checked_sub(1).map_or((0, 0), |before| points[before]);
            distance(before, points[at]) + distance(points[at], points[at + 1])
        };
        let kept = points.iter().rposition(|point| point.1 == fullest);
        let candidates = (0..points.len() - 2).filter(|&at| Some(at) != kept);
        if let Some(at) = candidates.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) {
            self.retired.push(self.scans.remove(at));
        }
    }

    /// After the peak is reset, the scans from before it would describe the wrong one.
    pub(super) fn forget(&mut self) {
        self.scans.clear();
        self.retired.clear();
        (self.fullest_bytes, self.put_off_bytes) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::heap::HeldBlocks;

    #[test]
    fn a_heap_that_has_shrunk_is_scanned_soon_after_a_slow_scan() {
        let (mut schedule, second) = (Schedule::new(), 1_000_000_000);
        schedule.add(Cause::High, 80 << 20, (0, second), second / 2, None);
        let soon_ns = second + schedule.wait_by_clock_ns(second);
        assert!(soon_ns < second + second / 4);
        assert!(schedule.is_due(Cause::Clock, 1 << 20, soon_ns));
        assert!(!schedule.is_due(Cause::Clock, 80 << 20, 3 * second));
    }

    /// A heap that grows by a hundredth at each step, and whose scans take 1 ns for each byte.
    #[test]
    fn the_fullest_scan_is_near_the_peak_and_scans_take_little_of_a_long_run() {
        for step_ns in [1000, 10_000_000, 1_000_000_000] {
            let (mut schedule, mut now_ns, mut scanning_ns) = (Schedule::new(), 0, 0);
            for step in 0..5000 {
                let bytes = (1e5 * 1.01_f64.powi(step.min(900))) as u64;
                now_ns += step_ns;
                for cause in [Cause::High, Cause::Clock] {
                    if schedule.is_due(cause, bytes, now_ns) {
                        let nodes = vec![HeldBlocks {
                            bytes,
                            ..HeldBlocks::default()
                        }];
                        let scan = Scan {
                            time_ns: now_ns,
                            nodes,
                            ..Scan::default()
                        };
                        schedule.add(cause, bytes, (now_ns, now_ns + bytes), bytes, Some(scan));
                        (now_ns, scanning_ns) = (now_ns + bytes, scanning_ns + bytes);
                    }
                }
                let fullest = schedule.scans.iter().map(|it| it.bytes()).max().unwrap();
                assert!(fullest * 3 >= bytes * 2 && schedule.scans.len() <= KEPT_SCANS);
            }
            assert!(step_ns < 1_000_000_000 || scanning_ns * 10 <= now_ns);
        }
    }
}
