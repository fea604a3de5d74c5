//! Threads that pile up. Their stacks are on no heap, so their number is what is judged.

use memprof_runtime::raw::{DomainId, Mode, RootKind, SiteId};

use super::axis::Axis;
use super::rise::{Rise, Shape};
use super::verdict::{Judge, Verdict};
use crate::base::units;
use crate::findings::{Finding, FindingKind, Search, Severity, Stake};
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol};
use crate::query::figures::total;
use crate::query::{askers, group, threads};

/// The figure that tells this finding from other growth.
const GAINED: &str = "threads";
/// A pool can gain this many before it is full.
const FEWEST_THREADS: u64 = 64;
/// The most that std and libc keep on a heap for one thread.
const RECORD_BYTES: u64 = 4 << 10;

pub(in crate::findings) fn is_of_threads(finding: &Finding) -> bool {
    finding.figures.contains_key(GAINED)
}

/// If threads pile up, their finding takes the place of the growth that they cause.
pub(in crate::findings) fn explain(search: &Search<'_>, findings: &mut Vec<Finding>) -> Option<()> {
    let profile = search.profile;
    let judge = Judge {
        search,
        axis: &Axis::new(profile, false),
        domain: DomainId::HOST,
    };
    let rise = rise(&judge)?;
    let spawning = spawning_line(profile, rise.gain());
    let caused = findings.extract_if(.., |it| is_caused(profile, it, &spawning, rise));
    let is_on_heap = |it: &Finding| {
        let sites = it
            .sites
            .first()
            .map(|it| &profile.recording.sites[it.index()]);
        sites.is_some_and(|it| profile.recording.is_heap(it.place.domain))
    };
    let heap_bytes = total(caused.filter(is_on_heap).map(|it| it.stake()));
    let stack_bytes = stacks_gain(profile, judge.axis.points[rise.first].time_ns);

    let span_ns = judge.between(rise.first, rise.last).active as u64;
    let mut evidence = format!(
        "the number of threads rose from {} to {} in {} of work",
        units::count(rise.from),
        units::count(rise.to),
        units::duration(span_ns)
    );
    if let Some(bytes) = stack_bytes {
        evidence += &format!("; the RSS of their stacks rose by {}", units::bytes(bytes));
    }
    if heap_bytes > 0 {
        evidence += &format!("; they keep {} on the heap", units::bytes(heap_bytes));
    }
    let which = match (spawning.is_empty(), profile.recording.mode) {
        (false, _) => "the threads that this line starts do not end",
        (true, Mode::Exact) => "threads are started and do not end",
        (true, _) => "threads are started and do not end (MEMPROF_MODE=exact names the line)",
    };
    let advice = format!(
        "{which}: make each return when its work is done or its peer is gone, or give the work to a pool of a fixed size. A pool that is not yet full looks the same; a longer run shows it level off"
    );
    let stake = Stake::Bytes(heap_bytes.saturating_add(stack_bytes.unwrap_or(0)));
    let mut finding = search.finding(DomainId::HOST, stake).at(profile, spawning);
    finding.severity = finding.severity.max(Severity::Medium);
    findings.push(
        finding
            .saying(evidence, advice)
            .with_figure(GAINED, rise.gain())
            .with_figure("span_ns", span_ns),
    );
    Some(())
}

/// In threads, and by the rule for bytes.
fn rise(judge: &Judge<'_>) -> Option<Rise> {
    let counts = threads::live(judge.search.profile)?.points;
    let count_at = |time_ns| counts[counts.partition_point(|it| it.0 <= time_ns).max(1) - 1].1;
    let series = Vec::from_iter(judge.axis.points.iter().map(|it| count_at(it.time_ns)));
    match judge.shape(&series, |_| FEWEST_THREADS) {
        Shape::Rises(rise) => (judge.weigh(&[], rise) == Verdict::Grows(rise)).then_some(rise),
        _ => None,
    }
}

/// How much the resident bytes of all stacks rose after a time, where they were measured.
fn stacks_gain(profile: &Profile, from_ns: u64) -> Option<u64> {
    let looks = profile
        .resident
        .looks
        .iter()
        .map(|it| (it.time_ns, it.split));
    let all = looks.chain(
        profile
            .resident
            .peak
            .iter()
            .map(|it| (it.time_ns, it.split)),
    );
    let (before, after): (Vec<_>, Vec<_>) = all.partition(|it| it.0 <= from_ns);
    let first = before.iter().max_by_key(|it| it.0);
    let most = after.iter().filter_map(|it| it.1.stack_bytes).max()?;
    Some(most.saturating_sub(first.and_then(|it| it.1.stack_bytes).unwrap_or(0)))
}

/// The sites of the line that started most of the threads. Each thread keeps a block from there.
fn spawning_line(profile: &Profile, threads: u64) -> Vec<SiteId> {
    let spawns = |it: &Symbol| {
        let name = it.function.as_str();
        name.starts_with("pthread_create")
            || name.contains("thread::")
                && (name.contains("spawn") || name.ends_with("Thread::new"))
    };
    let is_inner = |it: &&Symbol| matches!(it.origin, Origin::Std | Origin::Native);
    let lines = group::by(group::all_sites(&profile.recording), |share| {
        let site = share
            .site
            .filter(|_| profile.recording.mode == Mode::Exact)?;
        let mut inner = askers::frames(profile, site).take_while(is_inner);
        inner.any(spawns).then(|| profile.location(site))
    });
    let lines = lines
        .into_iter()
        .map(|it| (it.sums.live_blocks.max(it.sums.blocks_at_peak), it.ids));
    let most = lines.max().filter(|it| it.0 >= threads / 2);
    most.map_or(Vec::new(), |it| it.1)
}

/// Whether a growth is of the records that each thread needs, or of what each thread's stack holds.
fn is_caused(profile: &Profile, finding: &Finding, spawning: &[SiteId], rise: Rise) -> bool {
    let is_start_up = |&site: &SiteId| {
        profile
            .calls()
            .is_start_up(profile.recording.sites[site.index()].place.stack)
    };
    let is_small = finding.stake() <= rise.to.saturating_mul(RECORD_BYTES);
    let is_held = finding.holder.as_ref().is_some_and(|holder| {
        let one_for_each = rise.gain() / 2..=rise.to;
        matches!(
            holder.root_kind,
            RootKind::Frame | RootKind::Register | RootKind::ThreadLocal
        ) && holder
            .path
            .first()
            .is_some_and(|it| one_for_each.contains(&it.blocks))
    });
    // The line that starts them, or the closure that they run.
    let closure = spawning
        .first()
        .map(|&it| format!("{}::{{", profile.location(it).function));
    let is_theirs = |site: &SiteId| {
        let is_closure = |it: &Symbol| {
            closure
                .as_ref()
                .is_some_and(|name| it.function.starts_with(name))
        };
        spawning.contains(site) || askers::frames(profile, *site).any(is_closure)
    };
    finding.kind == FindingKind::Growth
        && (is_held
            || finding.sites.iter().all(is_start_up)
            || is_small && finding.sites.iter().any(is_theirs))
}
