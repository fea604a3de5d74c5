//! Each domain's totals over time, in a bounded number of points.

use crate::data::limits::TIMELINE_POINTS;
use crate::data::raw::{self, DomainId, Gauge};
use crate::ledger::LEDGER;
use crate::record::{domain, state, thread};
use crate::store::Lock;
use crate::sys;
use crate::sys::clock;
use std::collections::BTreeMap;

/// The distance between points at first. It doubles each time that the timeline is full.
const FIRST_STEP_NS: u64 = 5_000_000;

type Figures = BTreeMap<(DomainId, Gauge), Option<u64>>;

#[derive(Default)]
struct State {
    points: raw::Timeline,
    /// How often the step has doubled.
    thinnings: u32,
    /// The figures that others have set.
    gauges: Figures,
}

/// Protects the timeline. No hook takes it.
static STATE: Lock<Option<State>> = Lock::resetting(None, || None);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    thread::internal(|| work(STATE.lock().get_or_insert_default()))
}

/// Sets a figure for the timeline's next points.
pub fn set_gauge(domain: DomainId, gauge: Gauge, bytes: Option<u64>) {
    if state::is_recording() {
        with_state(|state| state.gauges.insert((domain, gauge), bytes));
    }
}

fn figures_now(gauges: &Figures, high: impl Fn(DomainId) -> u64) -> Figures {
    let mut figures = gauges.clone();
    for domain in domain::ids().filter(|&domain| domain::frees_unseen(domain).is_none()) {
        figures.insert(
            (domain, Gauge::Live),
            Some(LEDGER.live_bytes(domain).max(0) as u64),
        );
        figures.insert((domain, Gauge::High), Some(high(domain)));
    }
    figures.insert(
        (DomainId::HOST, Gauge::Threads),
        Some(thread::live_threads().into()),
    );
    figures.insert((DomainId::HOST, Gauge::Resident), sys::resident_bytes());
    figures
}

fn push(timeline: &mut raw::Timeline, time_ns: u64, mut figures: Figures) {
    for series in &mut timeline.series {
        series
            .values
            .push(figures.remove(&(series.domain, series.gauge)).flatten());
    }
    for ((domain, gauge), value) in figures.into_iter().filter(|(_, value)| value.is_some()) {
        // A domain held nothing before it existed; other figures were not known.
        let before = matches!(gauge, Gauge::Live | Gauge::High).then_some(0);
        let mut values = vec![before; timeline.times_ns.len()];
        values.push(value);
        timeline.series.push(raw::Series {
            domain,
            gauge,
            values,
        });
    }
    timeline.times_ns.push(time_ns);
}

/// Keeps the later point of each pair, with the higher of their highs.
fn thin(timeline: &mut raw::Timeline) {
    timeline.times_ns = timeline
        .times_ns
        .chunks(2)
        .map(|pair| pair[pair.len() - 1])
        .collect();
    for series in &mut timeline.series {
        let merged = series.values.chunks(2).map(|pair| match series.gauge {
            Gauge::High | Gauge::Threads => pair.iter().copied().max().flatten(),
            _ => pair[pair.len() - 1],
        });
        series.values = merged.collect();
    }
}

/// Adds a point. Returns the nanoseconds until the next is due.
pub fn add_point() -> u64 {
    crate::sys::clock::calibrate();
    with_state(|state| {
        let figures = figures_now(&state.gauges, |domain| LEDGER.take_high(domain));
        push(&mut state.points, clock::now_ns(), figures);
        if state.points.times_ns.len() >= TIMELINE_POINTS {
            thin(&mut state.points);
            state.thinnings += 1;
        }
        FIRST_STEP_NS << state.thinnings.min(32)
    })
}

/// The points so far, and one for now.
pub(crate) fn read() -> raw::Timeline {
    with_state(|state| {
        let mut timeline = state.points.clone();
        push(
            &mut timeline,
            clock::now_ns(),
            figures_now(&state.gauges, |domain| LEDGER.high(domain)),
        );
        timeline
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_spike_and_a_late_series_lines_up() {
        let host = DomainId::HOST;
        let mut timeline = raw::Timeline::default();
        for (time, high) in [(1, 90), (2, 5), (3, 6), (4, 7)] {
            let resident = (time > 2).then_some(time);
            let figures = [
                ((host, Gauge::High), Some(high)),
                ((host, Gauge::Resident), resident),
            ];
            push(&mut timeline, time, figures.into());
        }
        thin(&mut timeline);
        assert_eq!(timeline.times_ns, [2, 4]);
        assert_eq!(timeline.series[0].values, [Some(90), Some(7)]);
        assert_eq!(timeline.series[1].values, [None, Some(4)]);
    }
}
