//! `retention`: the process holds far more RAM than its live blocks explain.

use memprof_runtime::raw::{DomainId, Gauge, HeldBlocks, HistoryPoint, SiteId, Snapshot};

use super::small_blocks::MOST_OVERHEAD_BYTES;
use super::{Finding, Search, Severity, Stake, Thresholds};
use crate::base::order::Order;
use crate::base::units::{self, bytes};
use crate::profile::resident::{Look, Split};
use crate::profile::{Profile, Reason};
use crate::query::askers::Asker;
use crate::query::figures::total;
use crate::query::{holders, resident};

pub(super) fn judge(search: &Search<'_>) -> Option<Finding> {
    let (profile, limits) = (search.profile, search.limits);
    // A driver's memory, and that of a domain which the user declared, is resident but on no heap.
    let mut others = profile.recording.domains.iter().skip(1);
    let is_elsewhere = others.any(|it| it.allocations > 0 && it.interposed.is_none());
    // Where they were not measured, blocks' headers are among the rest.
    let blocks = heap_askers(search).map(|asker| asker.sums.live_blocks);
    let headers = match profile.resident.looks.is_empty() {
        true => total(blocks).saturating_mul(MOST_OVERHEAD_BYTES),
        false => 0,
    };
    let rest = |split: &Split| match is_elsewhere {
        true => 0,
        false => split.unexplained_bytes().saturating_sub(headers),
    };
    let excess = |split: &Split| {
        let excess = free(split).saturating_add(rest(split));
        let elsewhere = if is_elsewhere {
            split.unexplained_bytes()
        } else {
            0
        };
        let in_use = split.live_bytes().saturating_add(elsewhere);
        Some(excess).filter(|&it| it >= limits.retention_bytes.max(in_use))
    };
    let mut moments = Vec::from_iter(lasting(profile, limits, excess));
    moments.extend(at_the_end(profile, limits));
    // Of those that are nearly the worst, the longest: a later one may be of the teardown.
    let most = moments
        .iter()
        .filter_map(|look| excess(&look.split))
        .max()?;
    moments.retain(|look| excess(&look.split) >= Some(most / 4 * 3));
    let worst = *moments
        .iter()
        .max_by_key(|look| look.until_ns.saturating_sub(look.time_ns))?;
    let (split, stake) = (&worst.split, excess(&worst.split)?);

    let finding = search.finding(DomainId::HOST, Stake::Bytes(stake));
    let (verdict, finding) = match pinned_bytes(profile, &worst) {
        _ if free(split) < rest(split) => {
            let advice = resident::how_to_explain(profile, split);
            (
                format!("{} is unexplained", bytes(rest(split))),
                finding.saying("", advice),
            )
        }
        Some(pinned) if pinned >= free(split) / 2 => pinned_by(search, &worst, pinned, finding),
        _ => kept(search, &worst, finding),
    };
    let evidence = format!(
        "{verdict}; at {} the RSS was {}: {}",
        units::duration(worst.time_ns),
        bytes(split.bytes),
        resident::described(split, &[])
    );
    // It is about the process, whose resident set may be mostly a driver's or files.
    let severity = match stake {
        _ if stake >= split.bytes / 2 => Severity::High,
        _ if stake >= split.bytes / 4 => Severity::Medium,
        _ => Severity::Low,
    };
    let mut finding = Finding {
        evidence,
        severity,
        ..finding
    };
    let figures = [
        ("resident_bytes", Some(split.bytes)),
        ("heap_bytes", Some(split.heap_bytes)),
        ("malloc_bytes", split.malloc_bytes),
        ("allocator_free_bytes", split.allocator_free_bytes),
        ("pinned_bytes", pinned_bytes(profile, &worst)),
        ("own_bytes", Some(split.own_bytes)),
        ("other_bytes", Some(split.other_bytes)),
    ];
    (finding.figures).extend(
        figures
            .into_iter()
            .filter_map(|(name, it)| Some((name, it?))),
    );
    Some(finding)
}

fn free(split: &Split) -> u64 {
    split.allocator_free_bytes.unwrap_or(0)
}

fn heap_askers<'a>(search: &Search<'a>) -> impl Iterator<Item = &'a Asker<'a>> + Clone {
    let recording = &search.profile.recording;
    (search.askers.iter()).filter(|asker| recording.is_heap(asker.domain))
}

/// For each stretch of looks with an excess, the largest that held for long enough. Free pages that
/// are soon used again are no problem, so a stretch also has to be a tenth of what follows it.
fn lasting<'a>(
    profile: &'a Profile,
    limits: &'a Thresholds,
    excess: impl Fn(&Split) -> Option<u64> + Copy + 'a,
) -> impl Iterator<Item = Look> + 'a {
    let looks = &profile.resident.looks;
    let has_excess = move |look: &Look| excess(&look.split).is_some();
    let stretches = looks.chunk_by(move |a, b| has_excess(a) == has_excess(b));
    let stretches = stretches.filter(move |stretch| {
        let (from, until) = (stretch[0].time_ns, stretch[stretch.len() - 1].until_ns);
        let after = profile.recording.taken_ns.saturating_sub(until);
        has_excess(&stretch[0]) && until.saturating_sub(from) >= after / 10
    });
    stretches.flat_map(move |stretch| {
        (0..stretch.len()).filter_map(move |first| {
            let until = stretch[first]
                .time_ns
                .saturating_add(limits.retention_time_ns);
            let last = first
                + stretch[first..]
                    .iter()
                    .position(|it| it.until_ns >= until)?;
            stretch[first..=last]
                .iter()
                .copied()
                .min_by_key(|it| excess(&it.split))
        })
    })
}

/// The moment of the profile, unless the program has only just freed its data on its way out: no
/// allocator hurries to give that back.
fn at_the_end(profile: &Profile, limits: &Thresholds) -> Option<Look> {
    let recording = &profile.recording;
    let heaps = (0..).map(DomainId).zip(&recording.domains);
    let just_shrank = heaps.filter(|it| recording.is_heap(it.0)).any(|(id, it)| {
        let level = it.live_bytes.saturating_add(limits.retention_bytes / 2);
        it.peak_bytes > level && !ran_on(recording, id, level, limits)
    });
    let is_ending = matches!(profile.process.reason, Reason::Exit | Reason::Signal(_));
    Some(Look {
        time_ns: recording.taken_ns,
        until_ns: recording.taken_ns,
        split: resident::now(profile).filter(|_| !(is_ending && just_shrank))?,
    })
}

/// Whether the program went on, for a while or to a checkpoint, with a heap below `level`.
fn ran_on(recording: &Snapshot, heap: DomainId, level: u64, limits: &Thresholds) -> bool {
    let timeline = &recording.timeline;
    let mut series = timeline.series.iter();
    let highs = series.find(|it| (it.domain, it.gauge) == (heap, Gauge::High));
    let points = highs
        .into_iter()
        .flat_map(|it| timeline.times_ns.iter().zip(&it.values));
    let since_ns = points
        .rev()
        .find(|(_, high)| **high > Some(level))
        .map_or(0, |it| *it.0);

    let is_its = |it: &&(SiteId, u64)| recording.sites[it.0.index()].place.domain == heap;
    let live = |point: &HistoryPoint| total(point.live_bytes.iter().filter(is_its).map(|it| it.1));
    let mut low_end = recording
        .history
        .iter()
        .rev()
        .take_while(|it| live(it) <= level);
    let fell = low_end.clone().count() < recording.history.len();
    recording.taken_ns.saturating_sub(since_ns) >= limits.retention_time_ns
        || fell && low_end.any(|point| point.checkpoint.is_some())
}

/// What each site's blocks pinned, in the scan that found most of it while the heap was this small.
fn scanned_pins<'a>(profile: &'a Profile, look: &Look) -> impl Iterator<Item = (SiteId, u64)> + 'a {
    // Of the free bytes beside a block, it keeps a page at most.
    let pins = |it: &HeldBlocks| it.pinned_bytes.min(it.blocks.saturating_mul(4096));
    let most_bytes = look
        .split
        .live_bytes()
        .saturating_add(free(&look.split) / 2);
    let scans = profile
        .recording
        .scans
        .iter()
        .filter(|scan| scan.bytes() <= most_bytes);
    let scan = scans.max_by_key(|scan| total(scan.nodes.iter().map(pins)));
    let nodes = scan.into_iter().flat_map(|scan| &scan.nodes);
    nodes.filter_map(move |node| Some((node.site?, pins(node))))
}

/// The free bytes in pages that a live block shares.
fn pinned_bytes(profile: &Profile, look: &Look) -> Option<u64> {
    let scanned = total(scanned_pins(profile, look).map(|it| it.1)).min(free(&look.split));
    look.split
        .pinned_bytes
        .or(Some(scanned).filter(|&it| it > 0))
}

/// The verdict that live blocks pin the pages.
fn pinned_by(search: &Search<'_>, look: &Look, pinned: u64, finding: Finding) -> (String, Finding) {
    let profile = search.profile;
    let lines = search.by_line(scanned_pins(profile, look), |it| it.0);
    let lines = lines.map(|(domain, pins)| (total(pins.iter().map(|it| it.1)), domain, pins));
    let scanned = lines.max_by_key(|it| it.0).filter(|it| it.0 >= pinned / 4);
    let scanned = scanned.map(|(_, domain, mut pins)| {
        pins.order_by_key(|it| std::cmp::Reverse(it.1));
        (domain, Vec::from_iter(pins.iter().map(|it| it.0)))
    });
    // There is a live block after each free stretch. If all other lines have too few, it is this.
    let counted = || {
        let half = look.split.free_stretches? / 2;
        let most = heap_askers(search).max_by_key(|it| it.sums.live_blocks)?;
        let all = total(heap_askers(search).map(|it| it.sums.live_blocks));
        let is_sure = most.sums.live_blocks > half && all - most.sums.live_blocks < half;
        let is_unseen = look.split.unexplained_bytes() / SMALLEST_BLOCK >= half;
        (is_sure && !is_unseen).then(|| (most.domain, most.ids.clone()))
    };
    let remedy =
        "make them before or after the short-lived data, or give that data one buffer or an arena";
    let (whose, finding) = match scanned.or_else(counted) {
        Some((domain, sites)) => {
            let advice = format!("this line's blocks lie scattered among freed ones: {remedy}");
            let finding = in_domain(search, domain, finding).at(profile, sites);
            ("this line's live blocks", finding.saying("", advice))
        }
        None => {
            let how = holders::settings(profile).map_or(String::new(), |it| {
                format!("; a run with {it} names their lines")
            });
            let advice = format!("long-lived blocks lie scattered among freed ones: {remedy}{how}");
            ("live blocks", finding.saying("", advice))
        }
    };
    let verdict = format!(
        "{whose} pin {} of freed memory, in pages that cannot be given back",
        bytes(pinned)
    );
    (verdict, finding)
}

/// The least that glibc takes for a block.
const SMALLEST_BLOCK: u64 = 32;

fn in_domain(search: &Search<'_>, domain: DomainId, finding: Finding) -> Finding {
    search.finding(domain, Stake::Bytes(finding.stake()))
}

/// The verdict that the allocator keeps whole free pages.
fn kept(search: &Search<'_>, look: &Look, mut finding: Finding) -> (String, Finding) {
    let free = free(&look.split);
    let mut verdict = format!(
        "no leak: the allocator keeps {} that was freed",
        bytes(free)
    );
    let released = |it: &&Asker<'_>| it.sums.bytes_at_peak.saturating_sub(it.sums.live_bytes);
    let freers = heap_askers(search).filter(|it| shrank_in_place(search.profile, it.domain, look));
    if let Some(asker) = freers
        .max_by_key(released)
        .filter(|it| released(it) >= free / 4)
    {
        finding =
            in_domain(search, asker.domain, finding).at(search.profile, asker.ids.iter().copied());
        let freed = search.marks(asker.domain).bytes(released(&asker));
        verdict += &format!(", and this line has freed {freed} since the peak");
    }
    (
        verdict,
        finding.saying(
            "",
            format!(
                "it is no leak, and will be used again; to give it back, {}",
                remedy(search.profile)
            ),
        ),
    )
}

/// Whether the free pages can be this heap's: it was that much larger, and the resident set did not
/// fall with it.
fn shrank_in_place(profile: &Profile, heap: DomainId, look: &Look) -> bool {
    let Some(peak) = &profile.resident.peak else {
        return heap == DomainId::HOST;
    };
    let half = free(&look.split) / 2;
    let size = |split: &Split| match heap {
        DomainId::HOST => split.heap_bytes,
        _ => split.malloc_bytes.unwrap_or(0),
    };
    let looks = profile
        .resident
        .looks
        .iter()
        .map(|it| (it.time_ns, &it.split));
    let mut earlier = Vec::from_iter(looks.chain([(peak.time_ns, &peak.split)]));
    earlier.retain(|it| it.0 <= look.time_ns);
    earlier.order_by_key(|it| it.0);
    let resident = earlier
        .iter()
        .rev()
        .take_while(|it| it.1.bytes.saturating_add(half) >= look.split.bytes);
    resident
        .into_iter()
        .any(|it| size(it.1).saturating_sub(half) >= size(&look.split))
}

/// How the allocator in use is made to return free pages.
fn remedy(profile: &Profile) -> &'static str {
    const REMEDIES: [(&str, &str); 3] = [
        (
            "jemalloc",
            "set background_thread:true and a lower dirty_decay_ms in jemalloc's MALLOC_CONF (_RJEM_MALLOC_CONF with tikv-jemallocator)",
        ),
        (
            "mimalloc",
            "set MIMALLOC_PURGE_DELAY=0, or call mi_collect(true) when the load has passed",
        ),
        (
            "tcmalloc",
            "raise TCMALLOC_RELEASE_RATE, or call ReleaseFreeMemory when the load has passed",
        ),
    ];
    let has_hook = profile.process.system.allocator_free_bytes.is_some();
    let allocator = profile.resident.allocator.as_deref();
    let libraries = profile
        .recording
        .modules
        .iter()
        .skip(1)
        .map(|it| it.path.as_str());
    let mut names = allocator
        .into_iter()
        .chain(libraries.filter(|_| allocator.is_some()));
    let known = names.find_map(|name| {
        REMEDIES
            .iter()
            .find(|it| name.to_lowercase().contains(it.0))
    });
    match known {
        Some((_, remedy)) => remedy,
        None if allocator.is_some() || has_hook => {
            "make the allocator return free pages sooner, by its decay or purge setting"
        }
        None => {
            "call malloc_trim(0) when the load has passed, set MALLOC_ARENA_MAX=2, or use an allocator that returns pages by itself"
        }
    }
}
