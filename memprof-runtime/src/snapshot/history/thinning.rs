//! Keeps the number of points bounded.

use crate::data::limits::CHECKPOINTS;
use crate::data::raw::HistoryPoint;

/// Drops the inner point whose neighbours are nearest to each other. Distance is the sum of four
/// shares of the whole run: of its active time, its processor time, its allocations, and the
/// change of its live bytes. So each kind of work keeps its part of the points.
pub(super) fn drop_least_telling(points: &mut Vec<HistoryPoint>) {
    let steps = Vec::from_iter(points.windows(2).map(|pair| {
        let [from, to] = [0, 1].map(|at| pair[at].work.unwrap_or_default());
        let live = pair[0].domain_bytes.iter().zip(&pair[1].domain_bytes);
        [
            to.active_ns.abs_diff(from.active_ns) as f64,
            to.cpu_ns.unwrap_or(0).abs_diff(from.cpu_ns.unwrap_or(0)) as f64,
            to.allocations.abs_diff(from.allocations) as f64,
            live.map(|(from, to)| to.abs_diff(*from) as f64).sum(),
        ]
    }));
    let totals = [0, 1, 2, 3].map(|at| steps.iter().map(|it| it[at]).sum::<f64>().max(1.0));
    let distance = |step: &[f64; 4]| {
        step.iter()
            .zip(totals)
            .map(|(it, all)| it / all)
            .sum::<f64>()
    };
    let gaps = steps
        .windows(2)
        .map(|it| distance(&it[0]) + distance(&it[1]));
    if let Some((at, _)) = (1..).zip(gaps).min_by(|a, b| a.1.total_cmp(&b.1)) {
        points.remove(at);
    }
}

/// Keeps an evenly spaced part of any number of checkpoints, and the last.
#[derive(Default)]
pub(super) struct Checkpoints {
    pub(super) points: Vec<HistoryPoint>,
    /// One point in two to this power is kept.
    thinnings: u32,
    offered: u64,
    /// Whether the last point is only there because it is the last.
    last_is_extra: bool,
}

impl Checkpoints {
    /// Returns whether any has been dropped so far.
    pub(super) fn add(&mut self, point: HistoryPoint) -> bool {
        let on_the_grid = self.offered.trailing_zeros() >= self.thinnings;
        self.offered += 1;
        if std::mem::replace(&mut self.last_is_extra, !on_the_grid) {
            self.points.pop();
        }
        self.points.push(point);
        if on_the_grid && self.points.len() > CHECKPOINTS {
            self.points = std::mem::take(&mut self.points)
                .into_iter()
                .step_by(2)
                .collect();
            self.thinnings += 1;
        }
        self.thinnings > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::raw::Work;

    fn point(time_ns: u64, allocations: u64) -> HistoryPoint {
        let work = Work {
            active_ns: time_ns,
            allocations,
            ..Work::default()
        };
        HistoryPoint {
            time_ns,
            work: Some(work),
            ..HistoryPoint::default()
        }
    }

    #[test]
    fn many_checkpoints_leave_an_even_spread_with_the_first_and_the_last() {
        let mut thinned = Checkpoints::default();
        (0..=1001).for_each(|time_ns| _ = thinned.add(point(time_ns, 0)));
        let times = thinned.points.iter().map(|point| point.time_ns);
        assert!(times.eq((0..=1000).step_by(4).chain([1001])));
    }

    #[test]
    fn a_short_load_keeps_its_points_through_a_long_trickle_of_work() {
        let mut points = Vec::new();
        for time in 0..20_000 {
            points.push(point(time, time + 10_000 * time.min(100)));
            if points.len() > 64 {
                drop_least_telling(&mut points);
            }
        }
        let in_load = points.iter().filter(|it| it.time_ns <= 100).count();
        assert!((24..40).contains(&in_load), "{in_load}");
        assert_eq!((points[0].time_ns, points[63].time_ns), (0, 19_999));
    }
}
