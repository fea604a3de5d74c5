//! Puts the raw snapshot together, while the program's threads run on.
//!
//! Tables are read before the tables that they point into, so every id in the result is valid.

use crate::data::limits::{self, PEAK_ERROR_PER_THREAD};
use crate::data::raw::{self, DomainId, Gauge, Mode, SiteTotals, Snapshot};
use crate::ledger::LEDGER;
use crate::record::thread::{self, Local};
use crate::record::{domain, hooks, malloc, sample, scope, state};
use crate::snapshot::{history, reset, tables::Tables, timeline};
use crate::sys::clock;
use crate::{store, unwind};

/// Everything that is known now, with its stacks and sites still to be copied. It is empty, with the
/// mode `off`, unless memprof is recording.
pub fn outline() -> (Snapshot, Tables) {
    thread::internal(|| {
        let (mut snapshot, mut tables) = since_start();
        reset::subtract_baseline(&mut snapshot, &mut tables);
        (snapshot, tables)
    })
}

/// The same, as if there had been no reset.
pub(crate) fn since_start() -> (Snapshot, Tables) {
    let tables = |totals: Vec<SiteTotals>, taken_ns| Tables {
        ledger_sites: totals.len(),
        totals,
        stacks: LEDGER.catalog.stack_count(),
        taken_ns,
        baseline: None,
    };
    let mode = state::mode().unwrap_or(Mode::Off);
    if mode == Mode::Off {
        let empty = Snapshot {
            mode,
            domains: vec![raw::Domain {
                name: domain::name(DomainId::HOST).into(),
                ..raw::Domain::default()
            }],
            scope_paths: vec![raw::ScopePath::default()],
            ..Snapshot::default()
        };
        return (empty, tables(Vec::new(), 0));
    }
    // The calls that are open on this thread get their call peaks so far.
    Local::get().with_lasting_thread(|thread| thread.scopes.flush());
    let heap_bytes = hooks::own_heap_bytes();
    let (timeline, mut history) = (timeline::read(), history::read());
    let scans = super::scan::kept();
    let reading = LEDGER.read();
    let last = history::last_point(&reading.sites);
    let mut tables = tables(reading.sites, last.time_ns);
    history.push(last);
    let (frames, modules) = unwind::frames();
    let mut snapshot = Snapshot {
        mode,
        sample_bytes: sample::sample_bytes(),
        taken_ns: clock::now_ns(),
        blocks: reading.blocks,
        frames,
        modules,
        timeline,
        history,
        scans,
        limits: limits::passed(),
        ..Snapshot::default()
    };
    scope::read(&mut snapshot);
    snapshot.threads = thread::NAMES.all();
    if mode == Mode::Exact {
        // These agree with the sites, even if threads have run on between reading the two.
        let parts = host_sites(&tables.totals)
            .map(|site| (site.place, site.allocations, site.allocated_bytes));
        snapshot.tallies = scope::sum_tallies(parts);
    }
    snapshot.domains = domain::ids()
        .map(|id| add_up(&snapshot, &mut tables.totals, id, reading.peaks[id.index()]))
        .collect();
    snapshot.own_memory = raw::OwnMemory {
        table_bytes: store::resident_bytes(),
        heap_bytes,
        tag_bytes: tag_bytes(mode, &tables.totals),
    };
    (snapshot, tables)
}

fn add_up(
    snapshot: &Snapshot,
    sites: &mut Vec<SiteTotals>,
    id: DomainId,
    peak_bytes: u64,
) -> raw::Domain {
    let c_heap = malloc::totals(id);
    let is_mmap = malloc::mappings_domain() == Some(id);
    let mut domain = raw::Domain {
        interposed: (c_heap.as_ref())
            .map_or(is_mmap.then_some(raw::Interposed::Mmap), |it| it.interposed),
        name: domain::name(id).to_owned(),
        frees_unseen: domain::frees_unseen(id).map(str::to_owned),
        peak_error_bytes: peak_error_bytes(id),
        ..raw::Domain::default()
    };
    if id == DomainId::HOST && snapshot.mode != Mode::Exact {
        for tally in &snapshot.tallies {
            domain.allocations += tally.allocations;
            domain.allocated_bytes = domain.allocated_bytes.saturating_add(tally.allocated_bytes);
        }
        domain.live_bytes = LEDGER.live_bytes(id).max(0) as u64;
        domain.peak_bytes = peak_bytes.max(domain.live_bytes);
    } else if let Some(totals) = c_heap.filter(|_| snapshot.mode != Mode::Exact) {
        domain = raw::Domain {
            name: domain.name,
            peak_error_bytes: peak_error_bytes(DomainId::HOST),
            ..totals
        };
    } else {
        add_up_sites(sites, id, peak_bytes, &mut domain);
    }
    // The true peak lies between what is live and all that was ever allocated.
    let bounds = [domain.live_bytes, domain.allocated_bytes];
    let [below, above] = bounds.map(|it| it.abs_diff(domain.peak_bytes));
    domain.peak_error_bytes = domain.peak_error_bytes.min(below.max(above));
    domain.peak_ns = time_of_peak(&snapshot.timeline, id, domain.peak_bytes);
    domain
}

/// Takes the totals from the sites, so that the two always agree.
fn add_up_sites(
    sites: &mut Vec<SiteTotals>,
    id: DomainId,
    peak_bytes: u64,
    domain: &mut raw::Domain,
) {
    let mut shares = 0;
    for site in sites.iter().filter(|site| site.place.domain == id) {
        domain.allocations += site.allocations;
        domain.allocated_bytes = domain.allocated_bytes.saturating_add(site.allocated_bytes);
        domain.live_bytes += site.live_bytes;
        shares += site.bytes_at_peak;
    }
    // The program has allocated on since the peak was looked at, so the peak is now.
    if domain.live_bytes > shares {
        for site in sites.iter_mut().filter(|site| site.place.domain == id) {
            (site.bytes_at_peak, site.blocks_at_peak) = (site.live_bytes, site.live_blocks);
        }
        shares = domain.live_bytes;
    }
    // What another thread was freeing just as the peak was marked is left to a site without a stack.
    if let bytes_at_peak @ 1.. = peak_bytes.saturating_sub(shares) {
        let place = raw::Place {
            domain: id,
            ..raw::Place::default()
        };
        sites.push(SiteTotals {
            place,
            bytes_at_peak,
            ..SiteTotals::default()
        });
    }
    domain.peak_bytes = peak_bytes.max(shares);
}

pub(crate) fn peak_error_bytes(domain: DomainId) -> u64 {
    match thread::most_threads() {
        threads @ 2.. if domain == DomainId::HOST => u64::from(threads) * PEAK_ERROR_PER_THREAD,
        _ => 0,
    }
}

/// The first point since the peak was reset that is as high as the peak, or else the highest.
fn time_of_peak(timeline: &raw::Timeline, domain: DomainId, peak_bytes: u64) -> u64 {
    let highs = timeline
        .series
        .iter()
        .filter(|series| (series.domain, series.gauge) == (domain, Gauge::High));
    let points = highs.flat_map(|series| timeline.times_ns.iter().zip(&series.values));
    let since = points.filter(|&(&time_ns, _)| time_ns >= reset::peak_since_ns());
    let best = since.min_by_key(|(_, high)| peak_bytes.saturating_sub(high.unwrap_or(0)));
    best.map_or(0, |(&time_ns, _)| time_ns)
}

fn host_sites(sites: &[SiteTotals]) -> impl Iterator<Item = &SiteTotals> {
    sites
        .iter()
        .filter(|site| site.place.domain == DomainId::HOST)
}

fn tag_bytes(mode: Mode, sites: &[SiteTotals]) -> u64 {
    let c_heap = malloc::heap_domain();
    let of_c = sites.iter().filter(|it| Some(it.place.domain) == c_heap);
    super::tag_cost::of(host_sites(sites).filter(|_| mode == Mode::Exact))
        + of_c.map(|site| site.live_blocks).sum::<u64>() * malloc::tag_bytes()
}
