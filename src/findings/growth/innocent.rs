//! Healthy work that has the shape of a leak, and shows what it is by what else went on.

use memprof_runtime::raw::SiteId;

use super::progress::Progress;
use super::rise::{self, Rise, Shape};
use super::verdict::{Judge, STANDARD_ERRORS};
use crate::query::askers::frames;
use crate::query::buckets::{counted, scaled};
use crate::query::figures::total;

/// A table has at most this many bytes for each entry of its own.
const ENTRY_BYTES: u64 = 1024;

impl Judge<'_> {
    pub(super) fn is_explained(&self, sites: &[SiteId], series: &[u64], rise: Rise) -> bool {
        if self.axis.by_checkpoint && self.was_start_up(sites, rise) {
            return true;
        }
        match rise.doubled_at {
            Some(at) => self.is_fed_no_more(sites, rise, at) || self.is_a_full_table(sites, rise),
            None => self.is_level_in_truth(sites, series, rise) || self.replaces_others(rise),
        }
    }

    /// Whether the work that filled a collection ended well before the run did: most of the
    /// program's, or all that was done within the collection's function.
    fn is_fed_no_more(&self, sites: &[SiteId], rise: Rise, [b, c]: [usize; 2]) -> bool {
        let long = self.between(rise.first, rise.last).active / 6.0;
        let Some(later) = (c..rise.last).rfind(|&at| self.between(at, rise.last).active >= long)
        else {
            return false;
        };
        let profile = self.search.profile;
        let function = sites.first().map(|&it| &profile.location(it).function);
        let is_within = |site| frames(profile, site).any(|it| Some(&it.function) == function);
        let has_ended = |[went_on, ended]: [u64; 2]| ended / 4 > went_on;
        has_ended(self.work_after([b, c, later], |_| true))
            || has_ended(self.work_after([b, c, later], is_within))
    }

    /// Whether another site lost about as much, step by step, as when a cache's first entries give
    /// way to later ones.
    fn replaces_others(&self, rise: Rise) -> bool {
        self.listed().filter(|&it| !self.is_pooled(it)).any(|site| {
            let series = self.series(&[site]);
            let series = &series[rise.first + 1..=rise.last];
            let falls = series.windows(2).map(|it| it[0].saturating_sub(it[1]));
            let loss = series[0].saturating_sub(series[series.len() - 1]);
            (rise.gain() / 2..rise.gain().saturating_mul(2)).contains(&loss)
                && total(falls.clone()) <= loss.saturating_add(loss / 4)
                && falls.max() < Some(loss / 2)
        })
    }

    /// A leak through a pool takes its idle buffers, and is a leak all the same.
    fn is_pooled(&self, site: SiteId) -> bool {
        self.search
            .profile
            .managed
            .is_idle(self.site(site).place.mark)
    }

    fn listed(&self) -> impl Iterator<Item = SiteId> {
        let sites = self.axis.listed();
        sites.filter(|&it| self.site(it).place.domain == self.domain)
    }

    /// Whether the end of the rise is no gain: its blocks only replace others, or its samples came
    /// and went by chance.
    fn is_level_in_truth(&self, sites: &[SiteId], series: &[u64], rise: Rise) -> bool {
        let from = (rise.top - 1).min((rise.first + 3 * rise.last) / 4);
        let gain = series[rise.last].saturating_sub(series[from]);
        let has_pool = self.listed().any(|it| self.is_pooled(it));
        let distance = self.search.marks(self.domain).distance().unwrap_or(0) as f64;
        let is_total_level = self.totals().filter(|_| !has_pool).is_some_and(|totals| {
            let late = || totals[from..=rise.last].iter();
            let extremes = late().max().zip(late().min());
            extremes.is_some_and(|(high, low)| high - low < gain / 2)
                || distance > 0.0 && self.stops_by_totals(series, &totals, rise)
        });
        let turnover = self.turnover(sites, rise) / (rise.last - rise.first) as u64;
        let is_chance = |(from, errors): (usize, f64)| {
            let late = &series[from..=rise.last];
            let falls = total(late.windows(2).map(|it| it[0].saturating_sub(it[1])));
            let replaced = falls.max(turnover.saturating_mul(late.len() as u64));
            let error = (2.0 * distance * replaced.min(rise.to) as f64).sqrt();
            (late[late.len() - 1].saturating_sub(late[0]) as f64) < errors * error
        };
        let (half, quarter) = (
            (rise.first + rise.last) / 2,
            (rise.first + 3 * rise.last) / 4,
        );
        is_total_level
            || [(half, STANDARD_ERRORS + 1.0), (quarter, STANDARD_ERRORS)]
                .into_iter()
                .any(is_chance)
    }

    /// The samples of a full cache come and go, and can drift upwards. So the rise is judged again,
    /// with a second half that follows the domain's exact total. That tells nothing if other memory
    /// moved about as much.
    fn stops_by_totals(&self, series: &[u64], totals: &[u64], rise: Rise) -> bool {
        let half = (rise.first + rise.last) / 2;
        let follow = |total: &u64| {
            total
                .saturating_add(series[half])
                .saturating_sub(totals[half])
        };
        let mut mended = series[..half].to_vec();
        mended.extend(totals[half..=rise.last].iter().map(follow));
        let (gain, growth_bytes) = (rise.gain(), self.search.limits.growth_bytes);
        let Shape::Stopped(it) = rise::shape(&mended, &self.axis.progress, |_| growth_bytes) else {
            return false;
        };
        it.swing <= gain / 10 && it.gain().abs_diff(gain) <= gain / 3
    }

    /// The bytes that were kept for a good part of the rise and then freed, as a cache's entries are.
    /// What the program dropped at its end is left out.
    fn turnover(&self, sites: &[SiteId], rise: Rise) -> u64 {
        let long_ns = (self.between(rise.first, rise.last).active / 20.0) as u64;
        let sites = || sites.iter().map(|&it| self.site(it));
        let kept_long = sites().map(|it| {
            let blocks = counted(&it.lifetimes, |ns| ns > long_ns);
            scaled(it.allocated_bytes, blocks, it.allocations)
        });
        let dropped = rise
            .to
            .saturating_sub(total(sites().map(|it| it.live_bytes)));
        total(kept_long).saturating_sub(dropped.saturating_add(dropped / 4))
    }

    /// A table that doubled lately is full all the same if its entries have stopped rising. A hash
    /// table can double once more after that, to be rid of the marks of removed entries.
    pub(super) fn is_a_full_table(&self, table: &[SiteId], rise: Rise) -> bool {
        let Some([b, c]) = rise.doubled_at else {
            return false;
        };
        let profile = self.search.profile;
        let is_hashed =
            |&it: &SiteId| frames(profile, it).any(|it| it.function.contains("hashbrown"));
        let work = |at: usize| {
            let work = self.between(rise.first, at);
            if work.allocations > 0.0 {
                work.allocations
            } else {
                work.active
            }
        };
        let is_on_time = (1.7..2.3).contains(&(work(c) / work(b)));
        let earliest = work(if !is_on_time && table.iter().any(is_hashed) {
            b
        } else {
            c
        });
        let are_its_entries = |sites: &[SiteId]| {
            let blocks = |&id: &SiteId| self.site(id).blocks_at_peak.max(self.site(id).live_blocks);
            if !(rise.to / ENTRY_BYTES..=rise.to).contains(&total(sites.iter().map(blocks))) {
                return false;
            }
            match rise::shape(&self.series(sites), &self.axis.progress, |_| 1) {
                Shape::Stopped(it) if it.doubled_at.is_none() => {
                    (0.7 * earliest..2.5 * work(c)).contains(&work(it.top))
                }
                Shape::Slows(it) => it.doubled_at.is_none(),
                _ => false,
            }
        };
        let mut lines = self
            .search
            .askers
            .iter()
            .filter(|it| it.domain == self.domain);
        lines.any(|it| are_its_entries(&it.ids)) || self.listed().any(|it| are_its_entries(&[it]))
    }

    /// Whether the checkpoints only mark the steps of a build-up, and the program then worked for
    /// longer with nothing added.
    fn was_start_up(&self, sites: &[SiteId], rise: Rise) -> bool {
        let (first, last) = (self.axis.points[rise.first], self.axis.points[rise.last]);
        let progress = |it| Progress::of(it).unwrap_or(Progress::at(it.time_ns as f64));
        let (recording, span) = (
            &self.search.profile.recording,
            progress(last).since(progress(first)),
        );
        let later = Vec::from_iter(
            recording
                .history
                .iter()
                .filter(|it| it.time_ns >= last.time_ns),
        );
        let steps = later
            .windows(2)
            .map(|it| progress(it[1]).since(progress(it[0])));
        let worked: f64 = steps
            .filter(|it| it.is_work(span))
            .map(|it| it.active)
            .sum();
        let ours = |listed: &[(SiteId, u64)]| {
            total(
                listed
                    .iter()
                    .filter(|it| sites.contains(&it.0))
                    .map(|it| it.1),
            )
        };
        worked > span.active.max(self.search.limits.growth_time_ns as f64)
            && later
                .iter()
                .all(|it| ours(&it.live_bytes) <= ours(&last.live_bytes))
    }
}
