//! Keeps a kind of work to a tenth of the time, however often it is asked for.

use std::time::{Duration, Instant};

/// Work is paid off over this many times its length.
pub(super) const REST_FACTOR: u32 = 10;
/// This much work may be done at once after a quiet time.
const BURST: Duration = Duration::from_secs(3);

pub(super) struct Allowance {
    /// When the work so far will have been paid off.
    clear_at: Instant,
}

impl Allowance {
    pub(super) fn new(now: Instant) -> Self {
        Self { clear_at: now }
    }

    /// How long it is until work may begin.
    pub(super) fn wait(&self, now: Instant) -> Duration {
        let debt = self.clear_at.saturating_duration_since(now);
        debt.saturating_sub(BURST * REST_FACTOR)
    }

    pub(super) fn spend(&mut self, began: Instant, took: Duration) {
        self.clear_at = self.clear_at.max(began) + took * REST_FACTOR;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_demand_gets_a_burst_and_then_a_tenth() {
        let (start, job) = (Instant::now(), Duration::from_millis(100));
        let mut allowance = Allowance::new(start);
        // A quiet day saves up no more than the burst.
        let mut now = start + Duration::from_secs(86_400);
        let (end, mut worked) = (now + Duration::from_secs(1000), Duration::ZERO);
        while now < end {
            allowance.spend(now, job);
            (now, worked) = (now + job, worked + job);
            assert!(worked > BURST || allowance.wait(now).is_zero());
            now += allowance.wait(now);
        }
        assert_eq!(worked.as_secs(), 103);
    }
}
