//! What is said about a rise.

use std::cmp::Reverse;

use memprof_runtime::raw::{Mode, SiteId};

use super::size;
use super::split::Part;
use super::verdict::{Doubt, Judge};
use crate::base::order::Order;
use crate::base::units;
use crate::findings::{Finding, Severity, Stake};
use crate::profile::gpu::State;
use crate::query::buckets::{counted, merged, scaled};
use crate::query::figures::total;
use crate::query::gpu::keepers::Keepers;
use crate::query::{askers, group, holders};

pub(super) fn finding(judge: &Judge<'_>, part: &Part) -> Finding {
    let (profile, rise) = (judge.search.profile, part.rise);
    let size = size::of(judge, &part.sites, rise);
    let bytes = |bytes: u64| format!("{}{}", size.error.map_or("", |_| "~"), units::bytes(bytes));
    let (first, last) = (judge.axis.points[rise.first], judge.axis.points[rise.last]);
    let (from, to) = (rise.from, rise.from.saturating_add(size.gain));
    let span_ns = match first.work.zip(last.work) {
        Some((first, last)) if !judge.axis.by_checkpoint => {
            last.active_ns.saturating_sub(first.active_ns)
        }
        _ if judge.axis.by_checkpoint => last.time_ns.saturating_sub(first.time_ns),
        _ => judge.between(rise.first, rise.last).active as u64,
    };
    let per_second = scaled(size.gain, 1_000_000_000, span_ns.max(1));

    let gains = part.sites.iter().copied().zip(size.by_site.iter().copied());
    let all = total(size.by_site.iter().copied());
    let sum = |sites: &[(SiteId, u64)]| scaled(size.gain, total(sites.iter().map(|it| it.1)), all);
    let mut lines = group::rows(gains, |it| profile.location(it.0));
    lines.order_by_cached_key(|(_, sites)| Reverse(sum(sites)));
    lines[0].1.order_by_key(|it| Reverse(it.1));
    let sites = lines.iter().flat_map(|it| &it.1).map(|it| it.0);
    let mut finding = judge
        .search
        .finding(judge.domain, Stake::Bytes(size.gain))
        .at(profile, sites);

    let mut evidence = format!("live bytes rose from {} to {}", bytes(from), bytes(to));
    if let (Some(a), Some(b)) = (&first.checkpoint, &last.checkpoint) {
        evidence += &format!(" between the checkpoints \"{a}\" and \"{b}\"");
        // Thinned checkpoints no longer tell how many there were.
        if !profile
            .recording
            .limits
            .iter()
            .any(|it| it.kind == "checkpoints")
        {
            let each = size.gain / (rise.last - rise.first) as u64;
            evidence += &format!(", {} from one to the next", bytes(each));
            finding = finding.with_figure("bytes_per_checkpoint", each);
        }
    } else {
        let span = units::duration(span_ns);
        evidence += &format!(" in {span} of work, {} a second", bytes(per_second));
    }
    let main = &lines[0].1;
    evidence += &finding.split_by_caller(profile, main, sum(main), bytes);
    if finding.callers.is_empty() {
        evidence += &blame_the_caller(judge, &mut finding, main[0].0);
    }
    for (location, sites) in lines.iter().skip(1).take(3) {
        if let Some(line) = location.line.filter(|_| sum(sites) >= size.gain / 50) {
            evidence += &format!("; {} of it at line {line}", bytes(sum(sites)));
        }
    }
    evidence += &gpu_keepers(judge, &finding, size.gain);
    match survivors(judge, &part.sites) {
        Some((0, _)) => finding = finding.with_figure("old_bytes", 0),
        Some((old, age_ns)) => {
            let (old_bytes, age) = (units::bytes(old), units::duration(age_ns));
            evidence += &format!("; about {old_bytes} is older than {age}");
            finding = finding.with_figure("old_bytes", old);
        }
        None => evidence += "; it was freed later",
    }
    finding.severity = finding.severity.max(Severity::Medium);
    finding
        .with_error(size.error.map(|it| it / size.gain.max(1) as f64))
        .saying(evidence, advice(judge, part))
        .with_figure("first_bytes", from)
        .with_figure("last_bytes", to)
        .with_figure("span_ns", span_ns)
        .with_figure("bytes_per_second", per_second)
}

fn advice(judge: &Judge<'_>, part: &Part) -> String {
    let profile = judge.search.profile;
    let scan = holders::settings(profile).filter(|_| profile.recording.is_heap(judge.domain));
    match part.rise.doubled_at {
        Some(_) => format!(
            "this collection keeps doubling: remove the entries that are done with, or give it a bound. If it has one, or is a result that is being built, a longer run shows it level off{}",
            scan.map_or(String::new(), |it| format!(
                "; a run with {it} shows how full it is"
            ))
        ),
        None => format!(
            "find what keeps these blocks{} and remove them when they are done with, or give it a bound. A cache that is not yet full, or a result that is still being built, looks the same; a longer run shows it level off",
            scan.map_or(String::new(), |it| format!(" (a run with {it} names it)"))
        ),
    }
}

/// Where a helper's blocks grow for one of its callers, that caller is named. If it is a function
/// of its own, it is the place to look.
fn blame_the_caller(judge: &Judge<'_>, finding: &mut Finding, site: SiteId) -> String {
    let profile = judge.search.profile;
    let (helper, Some(caller)) = (profile.location(site), askers::caller(profile, site)) else {
        return String::new();
    };
    let all = group::sites(&profile.recording, judge.domain).filter_map(|it| it.site);
    let others = all.filter(|&it| profile.location(it) == helper);
    let others = Vec::from_iter(
        others
            .filter_map(|it| askers::caller(profile, it))
            .filter(|&it| it != caller),
    );
    if others.is_empty() {
        String::new()
    } else if others.iter().any(|it| it.function == caller.function) {
        format!(", when called from {caller}")
    } else {
        finding.site = Some(caller.into());
        format!(", in its calls of {helper}, whose other callers do not grow")
    }
}

/// What keeps the textures that seem live, though the program may have dropped their handles.
fn gpu_keepers(judge: &Judge<'_>, finding: &Finding, gain: u64) -> String {
    let profile = judge.search.profile;
    let device = profile
        .gpu
        .devices
        .iter()
        .find(|it| it.domain == judge.domain);
    let Some((device, peak)) = device.and_then(|it| Some((it, it.peak.as_ref()?))) else {
        return String::new();
    };
    let keepers = Keepers::of(profile, device);
    let groups = peak
        .groups
        .iter()
        .filter(|it| it.example.state == State::Live && finding.sites.contains(&it.example.site));
    let kept = group::rows(groups, |it| keepers.at(&it.example, peak.time_ns)).into_iter();
    let clauses = kept.filter_map(|(keeper, groups)| {
        let bytes = total(groups.iter().map(|it| it.amount.bytes));
        let keeper = keeper.filter(|_| bytes >= gain / 10)?;
        Some(format!(
            "; {} is also kept by {keeper}",
            units::bytes(bytes)
        ))
    });
    clauses.collect()
}

/// The live bytes that are older than an age, and that age. Absent if nothing is live.
fn survivors(judge: &Judge<'_>, sites: &[SiteId]) -> Option<(u64, u64)> {
    let sites = || sites.iter().map(|&it| judge.site(it));
    let live_bytes = total(sites().map(|site| site.live_bytes));
    let ages = merged(sites().map(|site| &site.live_ages));
    let age_ns = judge
        .search
        .limits
        .growth_age_ns
        .checked_next_power_of_two();
    let age_ns = age_ns.unwrap_or(u64::MAX);
    let (old, all) = (counted(&ages, |ns| ns > age_ns), counted(&ages, |_| true));
    (live_bytes > 0).then_some((scaled(live_bytes, old, all), age_ns))
}

/// What this run cannot tell, and what would. The words follow `growth`.
pub(super) fn doubt(judge: &Judge<'_>, part: &Part, doubt: Doubt) -> String {
    let (profile, rise) = (judge.search.profile, part.rise);
    let gain = judge.search.marks(judge.domain).bytes(rise.gain());
    let largest = part.sites.iter().filter(|&&it| judge.axis.lists(it));
    let largest = largest.max_by_key(|&&it| judge.series(&[it])[rise.last]);
    let place = largest.map(|&it| format!(" at {}", profile.location(it)));
    let span = units::duration(judge.between(rise.first, rise.last).active as u64);
    let why = match doubt {
        Doubt::Brief => format!(
            "{gain} came in {span}, too quickly to tell a leak from data that is built once; a longer load, or memprof::checkpoint after each round, would tell"
        ),
        Doubt::LastPhase => format!(
            "{gain} came in the last {span}, as the earlier work ended, so it may be the output; a run that repeats that phase would tell"
        ),
        Doubt::Slowing => format!(
            "{gain} came more and more slowly, as in a cache that is filling up; a longer run would tell"
        ),
        Doubt::SmallTable => format!(
            "a collection grew to {gain}, which may be a list of results; a run with more input would tell"
        ),
        Doubt::NoLine => format!(
            "the live bytes of {} rose by {}, but no line stands out; MEMPROF_MODE=exact{} would tell",
            profile.recording.domains[judge.domain.index()].name,
            units::bytes(rise.gain()),
            match profile.recording.mode {
                Mode::Sampled => ", or a smaller MEMPROF_SAMPLE_BYTES,",
                _ => "",
            }
        ),
    };
    format!("{}: {why}", place.unwrap_or_default())
}
