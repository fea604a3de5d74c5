//! Judges a set of sites: its shape, and whether the rest of the run bears that out.

use memprof_runtime::raw::{DomainId, Site, SiteId};

use super::axis::Axis;
use super::rise::{self, BUSY_CPU, Progress, Rise, Shape};
use crate::findings::Search;
use crate::query::askers::frames;
use crate::query::figures::total;

/// An estimated rise must be this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;
/// A rise in a program that waits, or that frees most of what it makes, may be this many times
/// shorter than `growth-time`. The second must also be this many times `growth-bytes`.
const SHORTER: f64 = 5.0;
const LARGER: u64 = 16;
/// A loop may have this many checkpoints.
const MOST_PHASES: usize = 8;
/// A table has at most this many bytes for each entry of its own.
const ENTRY_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Grows(Rise),
    Unclear(Rise, Doubt),
    Healthy,
    /// It gained too little to say.
    Faint,
}

/// Why this run cannot tell a rise from healthy work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    Brief,
    LastPhase,
    Slowing,
    /// The domain's total rises, but no line has samples enough.
    NoLine,
}

/// Judges the sites of one domain along one axis.
pub(super) struct Judge<'a> {
    pub search: &'a Search<'a>,
    pub axis: &'a Axis<'a>,
    pub domain: DomainId,
}

impl Judge<'_> {
    pub(super) fn site(&self, id: SiteId) -> &Site {
        &self.search.profile.recording.sites[id.index()]
    }

    pub(super) fn series(&self, sites: &[SiteId]) -> Vec<u64> {
        self.axis.series(sites.iter().copied())
    }

    pub(super) fn between(&self, from: usize, to: usize) -> Progress {
        self.axis.progress[to].since(self.axis.progress[from])
    }

    /// The domain's exact live bytes at each point, unless the profile lacks them.
    pub(super) fn totals(&self) -> Option<Vec<u64>> {
        let points = self.axis.points.iter();
        points
            .map(|it| {
                it.work
                    .map(|_| *it.domain_bytes.get(self.domain.index()).unwrap_or(&0))
            })
            .collect()
    }

    pub(super) fn verdict(&self, sites: &[SiteId]) -> Verdict {
        let series = self.series(sites);
        let Some(highest) = (0..series.len()).max_by_key(|&at| series[at]) else {
            return Verdict::Faint;
        };
        let sampled = self.search.marks(self.domain).distance();
        let distance = sampled.max(self.axis.sample_threshold(sites, highest));
        // Where an old profile does not list a site, it may have held anything up to a bound.
        let unlisted = self
            .axis
            .points
            .iter()
            .zip(&series)
            .filter(|(point, bytes)| point.work.is_none() && **bytes == 0);
        let unseen = unlisted.map(|it| it.0.unlisted_at_most).max().unwrap_or(0);
        let least = |bytes: u64| {
            let error = (distance.unwrap_or(0) as f64 * bytes as f64).sqrt();
            let noise = unseen
                .saturating_mul(2)
                .max((STANDARD_ERRORS * error) as u64);
            self.search.limits.growth_bytes.max(noise)
        };
        match self.shape(&series, least) {
            Shape::Rises(rise) if self.is_explained(sites, &series, rise) => Verdict::Healthy,
            Shape::Rises(rise) => self.weigh(sites, rise),
            Shape::Slows(rise) if !self.is_a_full_table(sites, rise) => {
                Verdict::Unclear(rise, Doubt::Slowing)
            }
            Shape::Faint => Verdict::Faint,
            _ => Verdict::Healthy,
        }
    }

    /// With several checkpoints in one loop, each of them must rise by itself.
    pub(super) fn shape(&self, series: &[u64], least: impl Fn(u64) -> u64 + Copy) -> Shape {
        let whole = rise::shape(series, &self.axis.progress, least);
        let in_turns = |phases: usize| {
            let of_phase = |phase: usize| {
                let series = Vec::from_iter(series[phase..].iter().copied().step_by(phases));
                let Shape::Rises(it) = rise::shape(&series, &self.axis.progress, least) else {
                    return None;
                };
                let [first, top, last] = [it.first, it.top, it.last].map(|at| phase + at * phases);
                it.doubled_at.is_none().then_some(Rise {
                    first,
                    top,
                    last,
                    ..it
                })
            };
            let rises: Option<Vec<_>> = (0..phases).map(of_phase).collect();
            rises?.into_iter().min_by_key(|it| it.to).map(Shape::Rises)
        };
        if !self.axis.by_checkpoint || matches!(whole, Shape::Rises(_) | Shape::Faint) {
            return whole;
        }
        (2..=MOST_PHASES.min(series.len() / 5))
            .find_map(in_turns)
            .unwrap_or(whole)
    }

    /// Whether the rise is long enough, and is part of the program's ordinary work.
    pub(super) fn weigh(&self, sites: &[SiteId], rise: Rise) -> Verdict {
        let limits = self.search.limits;
        let (span, run) = (
            self.between(rise.first, rise.last),
            self.between(0, rise.last),
        );
        if self.axis.by_checkpoint {
            let is_enough = span.active + 1.0 >= limits.growth_checkpoints.max(3) as f64;
            return if is_enough {
                Verdict::Grows(rise)
            } else {
                Verdict::Faint
            };
        }
        let share = (span.active / run.active).max(span.allocations / run.allocations);
        let waits = span.cpu.is_some_and(|cpu| cpu < BUSY_CPU * span.active);
        if share < 0.05 {
            return Verdict::Healthy;
        } else if share < 0.5 && !waits && !self.began_amid_work(sites, rise) {
            return Verdict::Unclear(rise, Doubt::LastPhase);
        }
        let lasted = if share < 0.5 { run.active } else { span.active };
        let leaves_a_part = span.allocated_bytes >= 3.0 * self.domain_gain(rise) as f64
            && rise.gain() / LARGER >= limits.growth_bytes;
        let factor = if waits || leaves_a_part { SHORTER } else { 1.0 };
        match lasted * factor >= limits.growth_time_ns as f64 {
            true => Verdict::Grows(rise),
            false => Verdict::Unclear(rise, Doubt::Brief),
        }
    }

    fn domain_gain(&self, rise: Rise) -> u64 {
        let gain = self
            .totals()
            .map(|it| it[rise.last].saturating_sub(it[rise.first]));
        rise.gain().max(gain.unwrap_or(0))
    }

    /// Whether the work from before a late rise went on through it. If not, it is a new phase,
    /// such as one that builds the output.
    fn began_amid_work(&self, sites: &[SiteId], rise: Rise) -> bool {
        if self.axis.points[rise.first].work.is_none() {
            let sum =
                |figure: fn(&Site) -> u64| total(sites.iter().map(|&it| figure(self.site(it))));
            return sum(|it| it.allocations) / 2 > sum(|it| it.blocks_at_peak);
        }
        let before = rise.first.saturating_sub(rise.last - rise.first);
        let half = (rise.first + rise.last) / 2;
        let [went_on, ended] = self.work_after([before, rise.first, half], |_| true);
        went_on > ended
    }

    /// The allocations of the sites that were at work between two points: those that allocated again
    /// after a third, and those that did not.
    fn work_after(&self, points: [usize; 3], counts: impl Fn(SiteId) -> bool) -> [u64; 2] {
        let [from_ns, to_ns, later_ns] = points.map(|at| self.axis.points[at].time_ns);
        let mut sums = [0_u64; 2];
        for (id, site) in (0..).map(SiteId).zip(&self.search.profile.recording.sites) {
            let Some((first_ns, last_ns)) = site.allocating_ns else {
                continue;
            };
            // A site with few allocations, or few samples, is often silent by chance.
            let distance = self.search.marks(site.place.domain).distance();
            let seen = site
                .allocations
                .min(site.allocated_bytes / distance.unwrap_or(1).max(1));
            if first_ns < to_ns
                && last_ns > from_ns
                && (seen >= 32 || last_ns > later_ns)
                && counts(id)
            {
                let sum = &mut sums[usize::from(last_ns <= later_ns)];
                *sum = sum.saturating_add(site.allocations);
            }
        }
        sums
    }

    fn is_explained(&self, sites: &[SiteId], series: &[u64], rise: Rise) -> bool {
        if self.axis.by_checkpoint && self.was_start_up(sites, rise) {
            return true;
        }
        match rise.doubled_at {
            Some(at) => self.is_fed_no_more(sites, rise, at) || self.is_a_full_table(sites, rise),
            None => self.is_level_in_truth(series, rise) || self.replaces_others(rise),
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
        let is_within = |site| {
            !sites.contains(&site) && frames(profile, site).any(|it| Some(&it.function) == function)
        };
        let has_ended = |[went_on, ended]: [u64; 2]| ended / 4 > went_on;
        has_ended(self.work_after([b, c, later], |_| true))
            || has_ended(self.work_after([b, c, later], is_within))
    }

    /// Whether another site lost about as much, step by step, as when a cache's first entries give
    /// way to later ones.
    fn replaces_others(&self, rise: Rise) -> bool {
        self.listed().any(|site| {
            let series = self.series(&[site]);
            let series = &series[rise.first + 1..=rise.last];
            let falls = series.windows(2).map(|it| it[0].saturating_sub(it[1]));
            let loss = series[0].saturating_sub(series[series.len() - 1]);
            (rise.gain() / 2..rise.gain().saturating_mul(2)).contains(&loss)
                && total(falls.clone()) <= loss.saturating_add(loss / 4)
                && falls.max() < Some(loss / 2)
        })
    }

    fn listed(&self) -> impl Iterator<Item = SiteId> {
        let sites = self.axis.listed();
        sites.filter(|&it| self.site(it).place.domain == self.domain)
    }

    /// Whether the end of the rise is no gain: its blocks only replace others, or its samples came
    /// and went by chance.
    fn is_level_in_truth(&self, series: &[u64], rise: Rise) -> bool {
        let from = (rise.top - 1).min((rise.first + 3 * rise.last) / 4);
        let gain = series[rise.last].saturating_sub(series[from]);
        let is_total_level = self.totals().is_some_and(|totals| {
            let late = || totals[from..=rise.last].iter();
            late()
                .max()
                .zip(late().min())
                .is_some_and(|(high, low)| high - low < gain / 2)
        });
        let half = (rise.first + rise.last) / 2;
        let falls = series[half..=rise.last]
            .windows(2)
            .map(|it| it[0].saturating_sub(it[1]));
        let distance = self.search.marks(self.domain).distance().unwrap_or(0);
        let chance = (2.0 * distance as f64 * total(falls).min(rise.to) as f64).sqrt();
        is_total_level
            || (series[rise.last].saturating_sub(series[half]) as f64) < STANDARD_ERRORS * chance
    }

    /// A table that doubled lately is full all the same if its entries have stopped rising. A hash
    /// table can double once more after that, to be rid of the marks of removed entries.
    fn is_a_full_table(&self, table: &[SiteId], rise: Rise) -> bool {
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
