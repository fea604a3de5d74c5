//! Judges a set of sites: its shape, and whether the rest of the run bears that out.

use memprof_runtime::raw::{DomainId, Site, SiteId};

use super::axis::Axis;
use super::progress::{BUSY_CPU, Progress};
use super::rise::{self, Rise, Shape};
use crate::findings::Search;
use crate::query::figures::total;

/// An estimated rise must be this many standard errors.
pub(super) const STANDARD_ERRORS: f64 = 3.0;
/// A rise in a program that waits, or that frees most of what it makes, may be this many times
/// shorter than `growth-time`. It must then also be this many times `growth-bytes`, and so
/// must a collection in a program that computes.
const SHORTER: f64 = 5.0;
const LARGER: u64 = 16;
/// This few blocks that keep getting larger are collections.
const FEW_LISTS: u64 = 16;
/// A loop may have this many checkpoints.
const MOST_PHASES: usize = 8;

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
    SmallTable,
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
            Shape::Rises(rise) => self.weigh(sites, self.with_its_start(rise)),
            Shape::Slows(rise) if !self.is_a_full_table(sites, rise) => {
                Verdict::Unclear(rise, Doubt::Slowing)
            }
            Shape::Faint => Verdict::Faint,
            _ => Verdict::Healthy,
        }
    }

    /// The first point comes a moment after the program's start, when a rise may have begun.
    fn with_its_start(&self, rise: Rise) -> Rise {
        let is_from_start = (rise.first == 0 || rise.from <= rise.gain() / 128)
            && !self.axis.by_checkpoint
            && self.search.profile.period.from_ns == 0;
        let from = if is_from_start && rise.from <= rise.step {
            0
        } else {
            rise.from
        };
        Rise { from, ..rise }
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
        if self.axis.by_checkpoint {
            let is_enough = self.between(rise.first, rise.last).active + 1.0
                >= limits.growth_checkpoints.max(3) as f64;
            return if is_enough {
                Verdict::Grows(rise)
            } else {
                Verdict::Faint
            };
        }
        let (end, idle) = self.end_of_work(rise);
        let (span, run) = (self.between(rise.first, end), self.between(0, end));
        let share = (span.active / run.active).max(span.allocations / run.allocations);
        let waits = span.cpu.is_some_and(|cpu| cpu < BUSY_CPU * span.active);
        if share < 0.05 {
            return Verdict::Healthy;
        } else if share < 0.5 && !waits && !self.began_amid_work(sites, rise) {
            return Verdict::Unclear(rise, Doubt::LastPhase);
        }
        // A tool that computes often gathers its results in a small table.
        let computes = span
            .cpu
            .is_some_and(|cpu| cpu > BUSY_CPU / 4.0 * span.active);
        let peak_bytes = self.search.profile.recording.domains[self.domain.index()].peak_bytes;
        let small_bytes = limits.growth_bytes.saturating_mul(LARGER);
        let small_bytes = (peak_bytes / 4).clamp(small_bytes, small_bytes.saturating_mul(LARGER));
        // With a list for each worker, the doublings overlap.
        let blocks = total(
            sites
                .iter()
                .map(|&it| self.site(it).blocks_at_peak.max(self.site(it).live_blocks)),
        );
        let is_exact = self.search.marks(self.domain).distance().is_none();
        let is_on_heap = self.search.profile.recording.is_heap(self.domain);
        let is_list = rise.doubled_at.is_some()
            || is_exact && is_on_heap && (1..=FEW_LISTS).contains(&blocks);
        if computes && is_list && rise.gain() < small_bytes {
            return Verdict::Unclear(rise, Doubt::SmallTable);
        }
        let lasted = if share < 0.5 { run.active } else { span.active } - idle;
        let leaves_a_part = span.allocated_bytes >= 3.0 * self.domain_gain(rise) as f64;
        // On a busy machine any start-up seems to wait, so a short rise has to be large too.
        let is_large = rise.gain() / LARGER >= limits.growth_bytes;
        let factor = if is_large && (waits || leaves_a_part) {
            SHORTER
        } else {
            1.0
        };
        match lasted * factor >= limits.growth_time_ns as f64 {
            true => Verdict::Grows(rise),
            false => Verdict::Unclear(rise, Doubt::Brief),
        }
    }

    /// Light activity after a rise, such as a timer's, does not stop it. Nor does it make it longer.
    /// Returns the last point of work, and the time of such activity before it.
    fn end_of_work(&self, rise: Rise) -> (usize, f64) {
        let usual = self.between(rise.first, rise.top);
        let is_work = |&at: &usize| self.between(at - 1, at).is_work(usual);
        let end = (rise.top + 1..=rise.last)
            .rfind(is_work)
            .unwrap_or(rise.top);
        let idle = (rise.top + 1..end).filter(|at| !is_work(at));
        (end, idle.map(|at| self.between(at - 1, at).active).sum())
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
    pub(super) fn work_after(
        &self,
        points: [usize; 3],
        counts: impl Fn(SiteId) -> bool,
    ) -> [u64; 2] {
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
}
