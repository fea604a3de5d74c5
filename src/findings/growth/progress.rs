//! The work that a program did, and what counts as idle.

use memprof_runtime::raw::HistoryPoint;

/// This many allocations a nanosecond, or this share of a processor, is never idle.
const BUSY_ALLOCATIONS: f64 = 300e-9;
pub(super) const BUSY_CPU: f64 = 0.1;

/// The work that was done up to a point.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub time: f64,
    /// The time without the idle spells.
    pub active: f64,
    pub cpu: Option<f64>,
    pub allocations: f64,
    pub allocated_bytes: f64,
}

impl Progress {
    pub(super) fn of(point: &HistoryPoint) -> Option<Self> {
        let work = point.work?;
        Some(Self {
            time: point.time_ns as f64,
            active: work.active_ns as f64,
            cpu: work.cpu_ns.map(|it| it as f64),
            allocations: work.allocations as f64,
            allocated_bytes: work.allocated_bytes as f64,
        })
    }

    /// Where nothing is known but a time, or the number of a checkpoint.
    pub(super) fn at(time: f64) -> Self {
        Self {
            time,
            active: time,
            ..Self::default()
        }
    }

    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            time: self.time - earlier.time,
            active: self.active - earlier.active,
            cpu: self.cpu.zip(earlier.cpu).map(|(now, then)| now - then),
            allocations: self.allocations - earlier.allocations,
            allocated_bytes: self.allocated_bytes - earlier.allocated_bytes,
        }
    }

    /// Whether this stretch is work, beside the `usual` one. A timer or a health check is not.
    pub(super) fn is_work(self, usual: Self) -> bool {
        let (Some(cpu), Some(usual_cpu)) = (self.cpu, usual.cpu) else {
            return usual.allocations == 0.0 || self.allocates_like(usual);
        };
        self.allocates_like(usual)
            || cpu / self.time >= BUSY_CPU.min(usual_cpu / usual.active / 3.0)
    }

    fn allocates_like(self, usual: Self) -> bool {
        let pace = BUSY_ALLOCATIONS.min(usual.allocations / usual.active / 8.0);
        self.allocations > 0.0 && self.allocations / self.time >= pace
    }
}
