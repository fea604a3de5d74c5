//! `growth`: a line's live bytes keep rising, over checkpoints or over time.

use memprof_runtime::raw::{DomainId, HistoryPoint, SiteId};

use super::trend::{self, Needs, Point, Rise};
use super::{Finding, Severity, Stake, Thresholds};
use crate::base::units;
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol};
use crate::query::askers::frames;
use crate::query::buckets::{counted, merged, scaled};
use crate::query::figures::{Basis, Metric, total};

/// A rise over time needs this many points of the history.
const FEWEST_TIMED_POINTS: usize = 8;
/// In `sampled`, a rise must be this many standard errors.
const STANDARD_ERRORS: u64 = 3;
/// The history is read this far back. A recording has fewer points, but a file may claim any.
const MOST_POINTS: usize = 1024;

/// The checkpoints, or the timed points.
struct Axis<'a> {
    points: Vec<&'a HistoryPoint>,
    by_checkpoint: bool,
}

/// The sites of one domain that the history lists and that are shown alike.
struct Line<'a> {
    domain: DomainId,
    location: &'a Symbol,
    sites: Vec<SiteId>,
}

struct Search<'a> {
    search: &'a super::Search<'a>,
    profile: &'a Profile,
    limits: &'a Thresholds,
    lines: Vec<Line<'a>>,
}

pub(super) fn find(search: &super::Search<'_>) -> Vec<Finding> {
    let (profile, limits) = (search.profile, search.limits);
    let history = &profile.recording.history;
    let history = &history[history.len().saturating_sub(MOST_POINTS)..];
    let axes = [true, false].map(|by_checkpoint| Axis {
        points: history
            .iter()
            .filter(|it| it.checkpoint.is_some() == by_checkpoint)
            .collect(),
        by_checkpoint,
    });
    let lines = lines(search, history);
    let search = Search {
        search,
        profile,
        limits,
        lines,
    };
    let of_line = |line| axes.iter().find_map(|axis| search.along(axis, line));
    search.lines.iter().filter_map(of_line).collect()
}

/// Why no rise could have been found, if the run was too short for one.
pub(super) fn too_short(profile: &Profile, limits: &Thresholds) -> Option<String> {
    let recording = &profile.recording;
    let checkpoints = recording.history.iter().flat_map(|it| &it.checkpoint);
    let enough = recording.taken_ns >= limits.growth_time_ns
        || checkpoints.count() as u64 >= limits.growth_checkpoints;
    (!enough).then(|| {
        format!(
            "it takes a run of {} or {} calls of memprof::checkpoint",
            units::duration(limits.growth_time_ns),
            limits.growth_checkpoints
        )
    })
}

/// The lines that ever held enough.
fn lines<'a>(search: &super::Search<'a>, history: &[HistoryPoint]) -> Vec<Line<'a>> {
    let (profile, recording) = (search.profile, &search.profile.recording);
    let mut highest = rustc_hash::FxHashMap::<SiteId, u64>::default();
    for &(site, bytes) in history.iter().flat_map(|point| &point.live_bytes) {
        let so_far = highest.entry(site).or_default();
        *so_far = bytes.max(*so_far);
    }
    let mut listed: Vec<SiteId> = highest.keys().copied().collect();
    listed.retain(|site| {
        !profile
            .managed
            .is_idle(recording.sites[site.index()].place.mark)
    });
    listed.sort_unstable();
    let lines = search
        .by_line(listed, |&site| site)
        .filter(|(domain, sites)| {
            Basis::of(recording, *domain, Metric::Live).is_present()
                && total(sites.iter().map(|site| highest[site])) >= search.limits.growth_bytes
        });
    let lines = lines.map(|(domain, sites)| Line {
        domain,
        location: profile.location(sites[0]),
        sites,
    });
    lines.collect()
}

/// What `sites`, which are sorted, held at one point.
fn held(point: &HistoryPoint, sites: &[SiteId]) -> u64 {
    let listed = &point.live_bytes;
    if sites.len() > listed.len() {
        let ours = listed
            .iter()
            .filter(|it| sites.binary_search(&it.0).is_ok());
        return total(ours.map(|it| it.1));
    }
    let position = |site| listed.binary_search_by_key(site, |it| it.0).ok();
    total(sites.iter().filter_map(position).map(|at| listed[at].1))
}

impl Axis<'_> {
    fn series(&self, sites: &[SiteId]) -> Vec<Point> {
        let numbered = (0..).zip(&self.points);
        let place = |number, point: &HistoryPoint| {
            if self.by_checkpoint {
                number
            } else {
                point.time_ns
            }
        };
        numbered
            .map(|(number, point)| (place(number, point), held(point, sites)))
            .collect()
    }
}

impl Search<'_> {
    /// Looks at the whole line, and then at each of its stacks that is large at the end: a helper
    /// that leaks for one caller may swing widely for another.
    fn along(&self, axis: &Axis<'_>, line: &Line<'_>) -> Option<Finding> {
        let late = axis.points.get(axis.points.len() * 2 / 3)?;
        let is_large = |site: &&[SiteId]| {
            line.sites.len() > 1 && held(late, site) >= self.limits.growth_bytes / 4
        };
        let mut candidates = [&line.sites[..]]
            .into_iter()
            .chain(line.sites.chunks(1).filter(is_large));
        candidates.find_map(|sites| {
            let series = axis.series(sites);
            let rise = trend::rise(&series, self.needs(axis, line, &series))?;
            let is_explained =
                self.is_a_full_cache(axis, sites[0], rise) || self.was_start_up(axis, sites, rise);
            (!is_explained).then(|| self.describe(axis, line, sites, rise))
        })
    }

    fn needs(&self, axis: &Axis<'_>, line: &Line<'_>, series: &[Point]) -> Needs {
        let highest = series.iter().map(|point| point.1).max().unwrap_or(0);
        let error = Basis::of(&self.profile.recording, line.domain, Metric::Live).error(highest);
        // Where a site is not listed, it may have held anything up to a bound.
        let unlisted = axis
            .points
            .iter()
            .zip(series)
            .filter(|(_, point)| point.1 == 0);
        let unseen = unlisted
            .map(|(point, _)| point.unlisted_at_most)
            .max()
            .unwrap_or(0);
        let noise = error
            .unwrap_or(0)
            .saturating_mul(STANDARD_ERRORS)
            .max(unseen.saturating_mul(2));
        let (points, span) = match axis.by_checkpoint {
            true => (
                self.limits
                    .growth_checkpoints
                    .try_into()
                    .unwrap_or(usize::MAX),
                0,
            ),
            false => (FEWEST_TIMED_POINTS, self.limits.growth_time_ns),
        };
        Needs {
            bytes: self.limits.growth_bytes.max(noise),
            points,
            span,
            in_step: axis.by_checkpoint,
        }
    }

    /// A table that doubled lately is full all the same if the entries made beside it levelled off.
    /// A hash table can double once more after that, to be rid of the marks of removed entries.
    fn is_a_full_cache(&self, axis: &Axis<'_>, table: SiteId, rise: Rise) -> bool {
        let Some([last_but_one, last]) = rise.doubled_at else {
            return false;
        };
        let is_hashed = frames(self.profile, table).any(|it| it.function.contains("hashbrown"));
        let position = if is_hashed { last_but_one } else { last };
        let function = &self.profile.location(table).function;
        let beside = self
            .lines
            .iter()
            .filter(|it| it.location.function == *function);
        let mut others = beside
            .flat_map(|it| &it.sites)
            .filter(|&&site| site != table);
        others.any(|&site| trend::levels_off_from(&axis.series(&[site])[..=rise.last], position))
    }

    /// Whether the checkpoints only mark the steps of a build-up, and the program ran on for longer
    /// with nothing added.
    fn was_start_up(&self, axis: &Axis<'_>, sites: &[SiteId], rise: Rise) -> bool {
        let (first, last) = (axis.points[rise.first], axis.points[rise.last]);
        let recording = &self.profile.recording;
        let long_ns = last
            .time_ns
            .saturating_sub(first.time_ns)
            .max(self.limits.growth_time_ns);
        let mut later = recording
            .history
            .iter()
            .filter(|it| it.time_ns > last.time_ns);
        axis.by_checkpoint
            && recording.taken_ns.saturating_sub(last.time_ns) > long_ns
            && later.all(|point| held(point, sites) <= held(last, sites))
    }

    fn describe(&self, axis: &Axis<'_>, line: &Line<'_>, sites: &[SiteId], rise: Rise) -> Finding {
        let (profile, marks) = (self.profile, self.search.marks(line.domain));
        let (first, last) = (axis.points[rise.first], axis.points[rise.last]);
        let (from, to) = (held(first, sites), held(last, sites));
        let (gain, span_ns) = (
            to.saturating_sub(from),
            last.time_ns.saturating_sub(first.time_ns),
        );
        let per_second = scaled(gain, 1_000_000_000, span_ns.max(1));
        let gain_of = |site: &&SiteId| held(last, &[**site]).saturating_sub(held(first, &[**site]));
        let site = *sites.iter().max_by_key(gain_of).unwrap_or(&sites[0]);

        let mut finding = self
            .search
            .finding(line.domain, Stake::Bytes(gain))
            .at(profile, [site].into_iter().chain(sites.iter().copied()))
            .with_figure("first_bytes", from)
            .with_figure("last_bytes", to)
            .with_figure("span_ns", span_ns)
            .with_figure("bytes_per_second", per_second);
        let mut evidence = format!(
            "live bytes rose from {} to {}",
            marks.bytes(from),
            marks.bytes(to)
        );
        if let (Some(a), Some(b)) = (&first.checkpoint, &last.checkpoint) {
            evidence += &format!(" between the checkpoints \"{a}\" and \"{b}\"");
            // Thinned checkpoints no longer tell how many there were.
            let passed = &profile.recording.limits;
            if !passed.iter().any(|it| it.kind == "checkpoints") {
                let each = gain / (rise.last - rise.first) as u64;
                evidence += &format!(", {} from one to the next", marks.bytes(each));
                finding = finding.with_figure("bytes_per_checkpoint", each);
            }
        } else {
            evidence += &format!(
                " in {}, {} a second",
                units::duration(span_ns),
                marks.bytes(per_second)
            );
        }
        if let Some(caller) = self.caller(site)
            && line
                .sites
                .iter()
                .any(|&other| self.caller(other) != Some(caller))
        {
            evidence += &format!(", when called from {caller}");
        }
        let survivors = self.survivors(sites);
        evidence += &match survivors {
            None => "; it was freed later".into(),
            Some((0, _)) => String::new(),
            Some((old, age_ns)) => format!(
                "; about {} is older than {}",
                units::bytes(old),
                units::duration(age_ns)
            ),
        };
        finding
            .figures
            .extend(survivors.map(|(old, _)| ("old_bytes", old)));

        // What rises with time and is then freed may be the program's result, being built.
        finding.severity = match survivors.is_some() || axis.by_checkpoint {
            true => finding.severity.max(Severity::Medium),
            false => finding.severity.min(Severity::Medium),
        };
        let advice = match rise.doubled_at {
            Some(_) => {
                "this collection only ever gains entries: remove those that are done with, or give it a bound"
            }
            None => {
                "find what keeps these blocks (a collection, a queue, a cycle of Rc) and remove them when they are done with, or give it a bound"
            }
        };
        let error = marks.error(gain, from.saturating_add(to));
        finding.with_error(error).saying(evidence, advice)
    }

    /// The user's function that called the one that a site is shown as.
    fn caller(&self, site: SiteId) -> Option<&Symbol> {
        frames(self.profile, site)
            .filter(|it| it.origin == Origin::Own)
            .nth(1)
    }

    /// The live bytes that are older than an age, and that age. Absent if nothing is live.
    fn survivors(&self, sites: &[SiteId]) -> Option<(u64, u64)> {
        let all = &self.profile.recording.sites;
        let sites = || sites.iter().map(|site| &all[site.index()]);
        let live_bytes = total(sites().map(|site| site.live_bytes));
        let ages = merged(sites().map(|site| &site.live_ages));
        let age_ns = self
            .limits
            .growth_age_ns
            .checked_next_power_of_two()
            .unwrap_or(u64::MAX);
        let old = scaled(
            live_bytes,
            counted(&ages, |ns| ns > age_ns),
            counted(&ages, |_| true),
        );
        (live_bytes > 0).then_some((old, age_ns))
    }
}
