//! The live bytes of sites as the program's work goes on, and at checkpoints.
//!
//! Timed points follow work and not the clock, so an idle spell of any length takes none.

mod listing;
mod thinning;
mod work;

use crate::data::limits::{HISTORY_POINTS, Limit, NAME_BYTES};
use crate::data::raw::{self, HistoryPoint};
use crate::ledger::LEDGER;
use crate::record::{state, thread};
use crate::store::Lock;
use crate::sys::clock;
use listing::Listing;
use thinning::Checkpoints;
use work::Meter;

/// The wait after reading the sites is at least this many times as long as that took.
const REST_PER_READING: u64 = 100;

/// When a site allocated, as far as the points have shown.
#[derive(Clone, Copy, Default)]
struct Activity {
    allocations: u64,
    first_ns: u64,
    last_ns: u64,
}

impl Activity {
    /// Its state once it has made `allocations`, at the point that ends this interval.
    fn after(self, allocations: u64, (from_ns, to_ns): (u64, u64)) -> Self {
        match self.allocations {
            seen if allocations <= seen => self,
            seen => Self {
                allocations,
                first_ns: if seen == 0 { from_ns } else { self.first_ns },
                last_ns: to_ns,
            },
        }
    }
}

#[derive(Default)]
struct State {
    timed: Vec<HistoryPoint>,
    checkpoints: Checkpoints,
    meter: Meter,
    activity: Vec<Activity>,
    /// When the sites were last read.
    read_ns: u64,
    /// These two are kept between points: freeing a large block would change how glibc serves the
    /// program.
    figures: Vec<(i64, u64)>,
    listing: Listing,
}

/// Protects the history. No hook takes it.
static STATE: Lock<Option<State>> = Lock::resetting(None, || None);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    thread::internal(|| work(STATE.lock().get_or_insert_default()))
}

impl State {
    fn point(&mut self) -> HistoryPoint {
        let mut point = self.meter.point();
        LEDGER.read_live(&mut self.figures);
        let interval = (self.read_ns, point.time_ns);
        self.read_ns = point.time_ns;
        self.activity
            .resize(self.figures.len(), Activity::default());
        for (activity, &(_, allocations)) in self.activity.iter_mut().zip(&self.figures) {
            *activity = activity.after(allocations, interval);
        }
        let live = self.figures.iter().map(|it| it.0.max(0) as u64);
        self.listing.fill(&mut point, live);
        point
    }
}

/// Looks at the work that was done, and adds a timed point if it is enough. Returns the
/// nanoseconds until the next look is due. It is for memprof's own thread.
pub fn add_point() -> u64 {
    with_state(|state| {
        let began = clock::now_ns();
        if !state.meter.look(state.timed.last()) {
            return state.meter.step_ns();
        }
        let point = state.point();
        state.timed.push(point);
        if state.timed.len() > HISTORY_POINTS {
            thinning::drop_least_telling(&mut state.timed);
        }
        // A reading that was slow because it lost the processor must not leave a long gap.
        let took = (clock::now_ns() - began).min(state.figures.len() as u64 * 10);
        state.meter.step_ns().max(took * REST_PER_READING)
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
        let mut point = state.point();
        point.checkpoint = Some(name[..name.floor_char_boundary(NAME_BYTES)].to_owned());
        if state.checkpoints.add(point) {
            Limit::Checkpoints.pass();
        }
    });
}

/// The points so far, oldest first.
pub(crate) fn read() -> Vec<HistoryPoint> {
    let mut points = with_state(|state| [&state.timed[..], &state.checkpoints.points].concat());
    points.sort_by_key(|point| point.time_ns);
    points
}

/// The point of a snapshot with these sites.
pub(crate) fn last_point(sites: &[raw::SiteTotals]) -> HistoryPoint {
    with_state(|state| {
        let mut point = state.meter.point();
        state
            .listing
            .fill(&mut point, sites.iter().map(|it| it.live_bytes));
        point
    })
}

/// Says when each of `sites` allocated, up to `now_ns`. Their ids run on from `first`, and their
/// sizes count every allocation since the start.
pub(crate) fn note_activity(first: usize, sites: &mut [raw::Site], now_ns: u64) {
    with_state(|state| {
        for (id, site) in (first..).zip(sites) {
            let known = state.activity.get(id).copied().unwrap_or_default();
            let all = site.sizes.iter().map(|bucket| bucket.1).sum();
            let it = known.after(all, (state.read_ns, now_ns));
            site.allocating_ns =
                (it.allocations > 0).then_some((it.first_ns.min(now_ns), it.last_ns.min(now_ns)));
        }
    });
}
