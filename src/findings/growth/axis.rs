//! The points along which growth is judged, and the work that the program had done at each.

use memprof_runtime::raw::{HistoryPoint, SiteId, Snapshot};
use rustc_hash::FxHashMap;

use super::progress::Progress;
use crate::profile::Profile;
use crate::query::figures::total;

/// The history is read this far back. A recording has fewer points, but a file may claim any.
const MOST_POINTS: usize = 1024;

/// The checkpoints, or the timed points.
pub(super) struct Axis<'a> {
    pub points: Vec<&'a HistoryPoint>,
    pub progress: Vec<Progress>,
    pub by_checkpoint: bool,
    /// Each listed site's bytes, with the positions of their points.
    columns: FxHashMap<SiteId, Vec<(usize, u64)>>,
}

impl<'a> Axis<'a> {
    pub(super) fn new(profile: &'a Profile, by_checkpoint: bool) -> Self {
        let history = &profile.recording.history;
        let history = history[history.len().saturating_sub(MOST_POINTS)..].iter();
        let is_ours = |it: &&HistoryPoint| {
            it.checkpoint.is_some() == by_checkpoint && profile.period.contains(it.time_ns)
        };
        let points = Vec::from_iter(history.filter(is_ours));
        let progress = if by_checkpoint {
            Vec::from_iter((0..points.len()).map(|at| Progress::at(at as f64)))
        } else {
            let measured: Option<_> = points.iter().map(|it| Progress::of(it)).collect();
            measured.unwrap_or_else(|| by_the_clock(&profile.recording, &points))
        };
        let mut columns = FxHashMap::<_, Vec<_>>::default();
        for (at, point) in points.iter().enumerate() {
            for &(site, bytes) in point.live_bytes.iter().chain(&point.smaller) {
                let column: &mut Vec<(usize, u64)> = columns.entry(site).or_default();
                match column.last_mut().filter(|last| last.0 == at) {
                    Some(last) => last.1 = last.1.saturating_add(bytes),
                    None => column.push((at, bytes)),
                }
            }
        }
        columns.values_mut().for_each(|it| smooth_rehashes(it));
        Self {
            points,
            progress,
            by_checkpoint,
            columns,
        }
    }

    pub(super) fn lists(&self, site: SiteId) -> bool {
        self.columns.contains_key(&site)
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = SiteId> {
        self.columns.keys().copied()
    }

    /// What `sites` held at each point.
    pub(super) fn series(&self, sites: impl IntoIterator<Item = SiteId>) -> Vec<u64> {
        let mut series = vec![0_u64; self.points.len()];
        let columns = sites.into_iter().filter_map(|it| self.columns.get(&it));
        for &(at, bytes) in columns.flatten() {
            series[at] = series[at].saturating_add(bytes);
        }
        series
    }

    /// The threshold of the history's sample, if `sites` owe a part of their bytes at a point to it.
    pub(super) fn sample_threshold(&self, sites: &[SiteId], at: usize) -> Option<u64> {
        let point = self.points[at];
        let listed = |site: &SiteId| point.smaller.binary_search_by_key(site, |it| it.0).is_ok();
        let threshold = point.smaller_threshold;
        (threshold > 0 && sites.iter().any(listed)).then_some(threshold)
    }
}

/// While a table moves into one of twice its size, both are live. Such points get the new size.
fn smooth_rehashes(column: &mut [(usize, u64)]) {
    let mut levels = Vec::from_iter(column.chunk_by_mut(|a, b| a.1 == b.1));
    for at in 1..levels.len().saturating_sub(1) {
        let [before, both, after] = [at - 1, at, at + 1].map(|at| levels[at][0].1);
        if before < after && both.abs_diff(after.saturating_add(after / 2)) <= after / 256 {
            levels[at].iter_mut().for_each(|it| it.1 = after);
        }
    }
}

/// For a profile that records no work. The time after the last change of any site is taken for
/// idle, unless work could have gone on unseen: blocks replaced by others of the same size.
fn by_the_clock(recording: &Snapshot, points: &[&HistoryPoint]) -> Vec<Progress> {
    let held = Vec::from_iter(
        points
            .iter()
            .map(|it| total(it.live_bytes.iter().map(|it| it.1))),
    );
    // A last change that is a fall is the program's end.
    let rose = held.windows(2).rposition(|it| it[1] > it[0]);
    let busy = rose.map_or(0, |at| at + 1);
    let allocations = total(recording.sites.iter().map(|it| it.allocations));
    let kept = total(recording.sites.iter().map(|it| it.blocks_at_peak));
    // A table that doubles makes few allocations, and its work goes on unseen too.
    let shows_work = held[..busy].windows(2).any(|it| it[1] < it[0])
        || (kept >= points.len() as u64 && allocations.saturating_sub(kept) <= kept / 10);
    let end = if shows_work { busy } else { points.len() };
    // Once blocks are being freed, the clock runs again.
    let falls = (end + 1..points.len()).find(|&at| held[at] < held[at - 1]);
    let clock = |at: usize| points[at].time_ns as f64;
    let since_the_fall = |at: usize| {
        falls
            .filter(|&it| at > it)
            .map_or(0.0, |it| clock(at) - clock(it))
    };
    let time = |at: usize| clock(at.min(end)) + since_the_fall(at);
    Vec::from_iter((0..points.len()).map(|at| Progress::at(time(at))))
}
