//! Whether a rise has stopped: the work since its last gain, against its earlier pauses.

use super::rise::{Curve, Rise, Shape};

/// The work since the last gain may be this many times the longest pause before it.
const PAUSES: f64 = 2.0;
/// A collection is due to double again after as much work as it took so far. A load can slow down,
/// so it gets this many times the active time and the effort.
const DOUBLING_DUE: [f64; 2] = [4.0, 2.0];
/// The active time that the end of an idle spell adds.
const WAKING_NS: f64 = 1e8;
/// With fewer allocations than this, processor time is the measure of effort.
const FEWEST_ALLOCATIONS: f64 = 200.0;

impl Curve<'_> {
    pub(super) fn at_its_end(&self, rise: Rise, grain: u64) -> Shape {
        if self.ran_on_without(&rise) {
            return Shape::Stopped(rise);
        }
        let work = self.work(&rise);
        match rise.doubled_at {
            Some(at) => self.by_doublings(rise, at, &work),
            None => self.by_pauses(rise, grain, &work),
        }
    }

    /// Whether the program went on, however lightly, after it had freed the rise. That was no teardown.
    fn ran_on_without(&self, rise: &Rise) -> bool {
        let end = self.series.len() - 1;
        let freed = (rise.last + 1..end).find(|&at| self.series[at] <= rise.from + rise.gain() / 2);
        let span = self.between(rise.first, rise.last);
        let teardown = span.cpu.map_or(0.0, |cpu| cpu / 2.0 + WAKING_NS);
        freed.is_some_and(|at| self.between(at, end).active > span.active / 4.0 + teardown)
    }

    /// The active time and the effort from the rise's start to each point, without what is idle.
    /// Effort is allocations, or processor time where there are few.
    fn work(&self, rise: &Rise) -> [Vec<f64>; 2] {
        let usual = self.between(rise.first, rise.top);
        let mut work = [(); 2].map(|()| vec![0.0; self.series.len()]);
        // Freeing takes time too, and is no sign that the blocks were of use.
        let mut teardown = usual.active / 4.0 + usual.cpu.unwrap_or(0.0) / 2.0;
        // So does shutting down, which a server does when its load has long been over.
        let mut has_woken = false;
        // On a busy machine, the program or the look that sees its last gain can be this late.
        let mut lateness = WAKING_NS;
        for at in rise.first + 1..self.series.len() {
            let step = self.between(at - 1, at);
            let (mut active, mut effort) = match (usual.allocations, step.cpu) {
                (FEWEST_ALLOCATIONS.., _) => (step.active, step.allocations),
                (_, Some(cpu)) if at <= rise.last => (step.active, cpu),
                (_, Some(_)) => (step.active, 0.0),
                (_, None) => (step.active, step.active),
            };
            if at > rise.top {
                has_woken |= step.time >= step.active + 2.0 * WAKING_NS;
                let waited = step
                    .cpu
                    .map_or(0.0, |cpu| (active - cpu).clamp(0.0, lateness));
                (active, lateness) = (active - waited, lateness - waited);
            }
            if self.series[at] == self.series[at - 1] && !step.is_work(usual) {
                (active, effort) = (0.0, 0.0);
            } else if at > rise.last || has_woken {
                let excused =
                    active.min(teardown.max(if at == rise.last + 1 { active } else { 0.0 }));
                (active, teardown) = (active - excused, teardown - excused);
                if step.cpu.is_none() && usual.allocations < FEWEST_ALLOCATIONS {
                    effort = active;
                }
            }
            work[0][at] = work[0][at - 1] + active;
            work[1][at] = work[1][at - 1] + effort;
        }
        work
    }

    fn by_doublings(&self, rise: Rise, [b, c]: [usize; 2], work: &[Vec<f64>; 2]) -> Shape {
        // Checkpoints may begin one round after the filling did.
        let waited = |it: &Vec<f64>| (it[it.len() - 1] - it[c]) / (2.0 * it[c] - it[c - 1]);
        let lateness = work
            .iter()
            .zip(DOUBLING_DUE)
            .map(|(it, due)| waited(it) / due);
        match lateness.fold(0.0, f64::max) {
            // Each doubling takes as many entries as all before it. These came at one stroke.
            _ if work.iter().all(|it| it[c] - it[b] < 0.15 * it[c]) => Shape::Uneven,
            ..=1.0 => Shape::Rises(rise),
            ..=2.0 => Shape::Slows(rise),
            _ => Shape::Stopped(rise),
        }
    }

    /// A pause is the work that it took to gain one `grain`.
    fn by_pauses(&self, rise: Rise, grain: u64, work: &[Vec<f64>; 2]) -> Shape {
        let longest = work.each_ref().map(|work| {
            let next = |at: usize| self.reaches(self.floor[at].saturating_add(grain + 1));
            let pauses = (rise.first..rise.top).map(|at| work[next(at).min(rise.top)] - work[at]);
            pauses.fold(0.0, f64::max)
        });
        let both = || work.iter().zip(longest);
        let steps = self.floor[rise.first..]
            .windows(2)
            .filter(|it| it[1] > it[0]);
        let is_even = rise.step / 2 <= rise.gain() / 4
            && steps.count() >= 4.min(self.last - rise.first).max(2)
            && both().any(|(work, pause)| pause <= work[rise.top] / 2.0)
            // Otherwise it is what a program builds as it starts, and again as it ends.
            && longest[0] <= 0.75 * work[0][rise.top];
        let since_top = |work: &Vec<f64>| work[work.len() - 1] - work[rise.top];
        // In a series that gains at every point, one point without a gain is a long pause.
        let pauses = if rise.last - rise.first < 8 {
            1.0
        } else {
            PAUSES
        };
        if !is_even {
            Shape::Uneven
        } else if both()
            .any(|(work, pause)| since_top(work) > (pauses * pause).max(work[rise.top] / 20.0))
        {
            Shape::Stopped(rise)
        } else {
            self.by_pace(rise, &work[1])
        }
    }

    /// It levels off if each quarter of the work gains clearly less than the one before, as a cache
    /// of random keys does, or the second half gains next to nothing.
    fn by_pace(&self, rise: Rise, work: &[f64]) -> Shape {
        let level = |eighths: u8| {
            let due = work[rise.last] * f64::from(eighths) / 8.0;
            let at = (rise.first + 1..rise.last).find(|&at| work[at] >= due);
            let at = at.unwrap_or(rise.last);
            let part = (due - work[at - 1]) / (work[at] - work[at - 1]).max(f64::MIN_POSITIVE);
            self.floor[at - 1] as f64 + part * (self.floor[at] - self.floor[at - 1]) as f64
        };
        let [a, b, c, d] = [0, 2, 4, 6].map(|at| level(at + 2) - level(at));
        // A leak that has slowed down goes on at its new pace.
        let still_slows = level(8) - level(7) < 0.85 * (level(7) - level(6));
        let levels_off =
            (c < 0.8 * b && d < 0.8 * c && (b < 0.8 * a || (still_slows && d < b / 2.5)))
                || c + d < (a + b) / 5.0;
        let eases = c + d < 0.6 * (a + b);
        match levels_off {
            true => Shape::Slows(rise),
            false => Shape::Rises(Rise { eases, ..rise }),
        }
    }
}
