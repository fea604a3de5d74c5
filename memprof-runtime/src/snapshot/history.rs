//! The live bytes of the largest sites over time, and at checkpoints.

use crate::data::limits::{CHECKPOINTS, HISTORY_POINTS, HISTORY_SITES, Limit, NAME_BYTES};
use crate::data::raw::{DomainId, HistoryPoint, SiteId};
use crate::ledger::LEDGER;
use crate::record::{state, thread};
use crate::store::Lock;
use crate::sys::clock;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The distance between timed points at first. It doubles each time that the history is full.
const FIRST_STEP_NS: u64 = 20_000_000;
/// The wait after a scan is at least this many times as long as the scan.
const REST_PER_SCAN: u64 = 100;

/// Keeps an evenly spaced part of any number of points, and the last.
#[derive(Default)]
struct Thinned {
    points: Vec<HistoryPoint>,
    /// One point in two to this power is kept.
    thinnings: u32,
    offered: u64,
    /// Whether the last point is only there because it is the last.
    last_is_extra: bool,
}

impl Thinned {
    fn add(&mut self, point: HistoryPoint, on_the_grid: bool, limit: usize) {
        if std::mem::replace(&mut self.last_is_extra, !on_the_grid) {
            self.points.pop();
        }
        self.points.push(point);
        if on_the_grid && self.points.len() > limit {
            self.points = std::mem::take(&mut self.points)
                .into_iter()
                .step_by(2)
                .collect();
            self.thinnings += 1;
        }
    }

    fn add_any(&mut self, point: HistoryPoint, limit: usize) {
        self.add(
            point,
            self.offered.trailing_zeros() >= self.thinnings,
            limit,
        );
        self.offered += 1;
    }
}

#[derive(Default)]
struct State {
    timed: Thinned,
    checkpoints: Thinned,
    /// Kept between scans: freeing a large block would change how glibc serves the program.
    live: Vec<i64>,
}

/// Protects the history. No hook takes it.
static STATE: Lock<Option<State>> = Lock::resetting(None, || None);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    thread::internal(|| work(STATE.lock().get_or_insert_default()))
}

/// The point for these live bytes by site.
pub(crate) fn point_of(live: impl Iterator<Item = u64>) -> HistoryPoint {
    let mut point = HistoryPoint {
        time_ns: clock::now_ns(),
        ..HistoryPoint::default()
    };
    let mut by_domain = BTreeMap::<DomainId, Vec<_>>::new();
    for (site, bytes) in (0..).map(SiteId).zip(live).filter(|&(_, bytes)| bytes > 0) {
        if let Some(place) = LEDGER.catalog.place(site) {
            by_domain
                .entry(place.domain)
                .or_default()
                .push((site, bytes));
        }
    }
    for mut sites in by_domain.into_values() {
        if sites.len() > HISTORY_SITES {
            let (_, first_unlisted, _) =
                sites.select_nth_unstable_by_key(HISTORY_SITES, |&(_, bytes)| Reverse(bytes));
            point.unlisted_at_most = point.unlisted_at_most.max(first_unlisted.1);
        }
        point
            .live_bytes
            .extend(sites.into_iter().take(HISTORY_SITES));
    }
    point.live_bytes.sort_unstable();
    point
}

fn scan(live: &mut Vec<i64>) -> HistoryPoint {
    LEDGER.read_live(live);
    point_of(live.iter().map(|&bytes| bytes.max(0) as u64))
}

/// Adds a timed point. Returns the nanoseconds until the next is due.
pub fn add_point() -> u64 {
    with_state(|state| {
        let began = clock::now_ns();
        state.timed.add(scan(&mut state.live), true, HISTORY_POINTS);
        let rest = (clock::now_ns() - began) * REST_PER_SCAN;
        // A scan that was slow because it lost the processor must not leave a long gap.
        let step = FIRST_STEP_NS << state.timed.thinnings.min(32);
        step.max(rest.min(u64::from(LEDGER.catalog.site_count()) * 10 * REST_PER_SCAN))
    })
}

/// Adds a point with a name.
pub fn checkpoint(name: &str) {
    if !state::is_recording() {
        return;
    } else if name.len() > NAME_BYTES {
        Limit::NameBytes.pass();
    }
    with_state(|state| {
        let checkpoint = Some(name[..name.floor_char_boundary(NAME_BYTES)].to_owned());
        state.checkpoints.add_any(
            HistoryPoint {
                checkpoint,
                ..scan(&mut state.live)
            },
            CHECKPOINTS,
        );
        if state.checkpoints.thinnings > 0 {
            Limit::Checkpoints.pass();
        }
    });
}

/// The points so far, oldest first.
pub(crate) fn read() -> Vec<HistoryPoint> {
    let mut points =
        with_state(|state| [&state.timed.points[..], &state.checkpoints.points].concat());
    points.sort_by_key(|point| point.time_ns);
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_checkpoints_leave_an_even_spread_with_the_first_and_the_last() {
        let mut thinned = Thinned::default();
        (0..=100).for_each(|time_ns| {
            thinned.add_any(
                HistoryPoint {
                    time_ns,
                    ..HistoryPoint::default()
                },
                8,
            )
        });
        let times: Vec<_> = thinned.points.iter().map(|point| point.time_ns).collect();
        assert_eq!(times, [0, 16, 32, 48, 64, 80, 96, 100]);
    }
}
