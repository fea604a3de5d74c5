//! Threads that pile up. Their stacks are on no heap, so their number is what is judged.

use memprof_runtime::raw::{DomainId, Mode, RootKind, SiteId};

use super::axis::Axis;
use super::rise::{Rise, Shape};
use super::verdict::{Judge, Verdict};
use crate::base::units;
use crate::findings::holders::Holder;
use crate::findings::{Finding, FindingKind, Search, Severity, Stake};
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol};
use crate::query::figures::total;
use crate::query::holders::Tree;
use crate::query::{askers, group, threads};

/// The figure that tells this finding from other growth.
const GAINED: &str = "threads";
/// A pool can gain this many before it is full.
const FEWEST_THREADS: u64 = 64;
/// The most that std and libc keep on a heap for one thread.
const RECORD_BYTES: u64 = 4 << 10;
/// The most that std maps for one thread, as the stack of its signal handler.
const SIGNAL_STACK_BYTES: u64 = 32 << 10;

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
    let live = threads::live(profile)?;
    let mut caused = Vec::from_iter(findings.extract_if(.., |it| is_stds(profile, it, live.most)));
    let rise = rise(&judge, &live.points)?;
    let spawning = spawning_line(profile, rise.gain());
    caused.extend(findings.extract_if(.., |it| is_caused(profile, it, &spawning, rise)));
    let is_on_heap = |it: &&Finding| {
        let sites = it
            .sites
            .first()
            .map(|it| &profile.recording.sites[it.index()]);
        sites.is_some_and(|it| profile.recording.is_heap(it.place.domain))
    };
    let heap_bytes = total(caused.iter().filter(is_on_heap).map(Finding::stake));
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
        evidence += &format!("; the heaps gained {} for them", units::bytes(heap_bytes));
    }
    if let Some(function) = function_of(search.scans, rise) {
        evidence += &format!("; a scan found them in {function}");
    }
    let which = match (spawning.is_empty(), profile.recording.mode) {
        (false, _) => "the threads that this line starts do not end",
        (true, Mode::Exact) => "threads are started and do not end",
        (true, _) => "threads are started and do not end (MEMPROF_MODE=exact names the line)",
    };
    let holder = keeper(profile, caused);
    let lead = holder.as_ref().map_or(String::new(), |it| {
        let place = it.place();
        format!("; {place} grows with them, so they may be waiting for what it keeps")
    });
    let advice = format!(
        "{which}: make each return when its work is done or its peer is gone{lead}. If they are all at work, use a pool of a fixed size. A pool that is not yet full looks the same; a longer run shows it level off"
    );
    let stake = Stake::Bytes(heap_bytes.saturating_add(stack_bytes.unwrap_or(0)));
    let mut finding = search.finding(DomainId::HOST, stake).at(profile, spawning);
    finding.severity = finding.severity.max(Severity::Medium);
    finding.holder = holder;
    findings.push(
        finding
            .saying(evidence, advice)
            .with_figure(GAINED, rise.gain())
            .with_figure("span_ns", span_ns),
    );
    Some(())
}

/// In threads, and by the rule for bytes.
fn rise(judge: &Judge<'_>, counts: &[(u64, u64)]) -> Option<Rise> {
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

/// The function that has a block on the stack of each thread.
fn function_of<'a>(scans: &'a [Tree<'_>], rise: Rise) -> Option<&'a str> {
    let in_scan = |tree: &'a Tree<'_>| {
        let on_each_stack = tree.nodes.iter().filter_map(|node| {
            let root = &tree.nodes[node.parent?];
            let function = root
                .function()
                .filter(|_| is_one_each(node.own.blocks, rise));
            Some((node.retained.bytes, function?))
        });
        on_each_stack.max()
    };
    Some(scans.iter().rev().find_map(in_scan)?.1)
}

/// The collection of the user's, outside the threads, that gains most with them.
fn keeper(profile: &Profile, mut caused: Vec<Finding>) -> Option<Holder> {
    caused.retain(|it| {
        let is_own = |&site: &SiteId| profile.location(site).origin == Origin::Own;
        let is_static = |it: &Holder| it.root_kind == RootKind::Static;
        it.holder.as_ref().is_some_and(is_static) && it.sites.iter().any(is_own)
    });
    caused.into_iter().max_by_key(Finding::stake)?.holder
}

fn is_one_each(blocks: u64, rise: Rise) -> bool {
    (rise.gain() / 2..=rise.to).contains(&blocks)
}

/// Whether a growth is only what std and libc set up for the threads. It is judged with their number.
fn is_stds(profile: &Profile, finding: &Finding, threads: u64) -> bool {
    let recording = &profile.recording;
    let is_set_up = |site: &SiteId| {
        let place = recording.sites[site.index()].place;
        profile.calls().is_start_up(place.stack)
            || recording.mode == Mode::Counters && finding.domain == "mmap"
    };
    finding.kind == FindingKind::Growth
        && finding.stake() <= threads.saturating_mul(SIGNAL_STACK_BYTES)
        && finding.sites.iter().all(is_set_up)
}

/// Whether a growth is of the records that each thread needs, or of what each thread's stack holds.
fn is_caused(profile: &Profile, finding: &Finding, spawning: &[SiteId], rise: Rise) -> bool {
    let is_small = finding.stake() <= rise.to.saturating_mul(RECORD_BYTES);
    let is_held = finding.holder.as_ref().is_some_and(|holder| {
        matches!(
            holder.root_kind,
            RootKind::Frame | RootKind::Register | RootKind::ThreadLocal
        ) && holder
            .path
            .first()
            .is_some_and(|it| is_one_each(it.blocks, rise))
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
        && (is_held || is_small && finding.sites.iter().any(is_theirs))
}
