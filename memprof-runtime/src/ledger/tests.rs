//! The ledger against a naive model, on seeded random events.

use super::*;
use crate::data::limits::{LARGE_BLOCK_BYTES, LISTED_BLOCKS, PEAK_ERROR_PER_THREAD};
use crate::data::raw::{self, Place, SiteId, StackId};
use crate::store::histogram::{Bucket, merge};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

const SITES: usize = 12;
const HOST: DomainId = DomainId::HOST;

fn ledger_with_sites(domain: DomainId) -> &'static Ledger {
    let ledger: &'static Ledger = Box::leak(Box::new(Ledger::new()));
    for hash in 0..SITES as u64 {
        ledger.catalog.find_or_add(
            hash,
            Place {
                domain,
                ..Place::default()
            },
            |_| StackId::ROOT,
        );
    }
    ledger
}

fn random_size(random: &mut fastrand::Rng) -> u64 {
    match random.u32(..100) {
        0 => random.u64(1..4 * LARGE_BLOCK_BYTES as u64),
        1..10 => random.u64(1..20_000),
        _ => random.u64(1..300),
    }
}

/// Keeps every figure the slow and obvious way.
#[derive(Default)]
struct Model {
    sites: [raw::Site; SITES],
    /// Each site's live bytes after each event.
    states: Vec<[u64; SITES]>,
    large_sizes: Vec<u64>,
}

impl Model {
    fn hold(&mut self, site: usize, size: u64) {
        self.sites[site].live_blocks += 1;
        self.sites[site].live_bytes += size;
    }

    fn allocate(&mut self, site: usize, size: u64) {
        self.hold(site, size);
        self.sites[site].allocations += 1;
        self.sites[site].allocated_bytes += size;
        merge(
            &mut self.sites[site].sizes,
            Bucket::of(size).upper_bound(),
            1,
        );
    }

    fn release(&mut self, site: usize, size: u64) {
        self.sites[site].live_blocks -= 1;
        self.sites[site].live_bytes -= size;
    }

    /// The first state with the highest total.
    fn peak(&self) -> [u64; SITES] {
        self.states
            .iter()
            .rev()
            .max_by_key(|state| state.iter().sum::<u64>())
            .copied()
            .unwrap_or_default()
    }

    fn check(&self, ledger: &Ledger, domain: DomainId, error: u64, seed: u64) {
        let reading = ledger.read_whole();
        for (found, expected) in reading.sites.iter().zip(&self.sites) {
            let figures = |site: &raw::Site| {
                let reallocs = site
                    .reallocs
                    .as_ref()
                    .map(|r| (r.count, r.grown, r.outgrown_bytes));
                (
                    site.allocations,
                    site.allocated_bytes,
                    site.live_blocks,
                    site.live_bytes,
                    site.sizes.clone(),
                    reallocs,
                )
            };
            assert_eq!(figures(found), figures(expected), "seed {seed}");
        }
        let live: u64 = self.sites.iter().map(|site| site.live_bytes).sum();
        assert_eq!(ledger.live_bytes(domain), live as i64, "seed {seed}");

        let shares: [u64; SITES] = std::array::from_fn(|site| reading.sites[site].bytes_at_peak);
        let (peak, true_peak) = (
            reading.peaks[domain.index()],
            self.peak().iter().sum::<u64>(),
        );
        assert_eq!(shares.iter().sum::<u64>(), peak, "seed {seed}");
        assert!(
            peak <= true_peak && true_peak - peak <= error,
            "seed {seed}: {peak} for {true_peak}"
        );
        assert!(
            self.states.contains(&shares),
            "seed {seed}: the shares are of no one moment"
        );
        if error == 0 {
            assert_eq!(shares, self.peak(), "seed {seed}");
        }
    }
}

/// Each event goes to a random shard, so most frees and reallocs are on another than the block's.
fn run_against_model(seed: u64, domain: DomainId, shard_count: usize, error: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let ledger = ledger_with_sites(domain);
    if seed % 2 == 1 {
        ledger.allowance.end_plenty();
    }
    let mut shards: Vec<_> = (0..shard_count)
        .map(|_| Shard::new(ledger, random.u64(..)).unwrap())
        .collect();
    let (mut model, mut live) = (Model::default(), Vec::<(Tag, usize, u64)>::new());
    for step in 0..3000 {
        let shard = &mut shards[random.usize(..shard_count)];
        let (site, size) = (random.usize(..SITES), random_size(&mut random));
        let counters = shard.counters(SiteId(site as u32)).unwrap();
        // The heap grows and shrinks in waves.
        if live.is_empty() || random.u32(..100) < [60, 30][step / 400 % 2] {
            live.push((
                shard.allocate(domain, counters, Extent::of_size(size)),
                site,
                size,
            ));
            model.allocate(site, size);
        } else {
            let (tag, old_site, old_size) = live.swap_remove(random.usize(..live.len()));
            model.release(old_site, old_size);
            match random.u32(..10) {
                0..2 => {
                    live.push((
                        shard.reallocate(
                            domain,
                            counters,
                            tag,
                            Extent::of_size(old_size),
                            Extent::of_size(size),
                        ),
                        site,
                        size,
                    ));
                    model.allocate(site, size);
                    let reallocs = model.sites[site].reallocs.get_or_insert_default();
                    reallocs.count += 1;
                    reallocs.grown += u64::from(size > old_size);
                    reallocs.outgrown_bytes += if size > old_size { old_size } else { 0 };
                }
                2 => {
                    live.push((
                        shard.transfer(domain, counters, tag, Extent::of_size(old_size)),
                        site,
                        old_size,
                    ));
                    model.hold(site, old_size);
                }
                _ => {
                    shard.free(domain, tag, Extent::of_size(old_size));
                    model.large_sizes.push(old_size);
                }
            }
        }
        if random.u32(..500) == 0 {
            shard.retire();
        }
        model
            .states
            .push(std::array::from_fn(|site| model.sites[site].live_bytes));
        if random.u32(..700) == 0 {
            model.check(ledger, domain, error, seed);
        }
    }
    model.check(ledger, domain, error, seed);

    model
        .large_sizes
        .extend(live.iter().map(|&(_, _, size)| size));
    model
        .large_sizes
        .retain(|&size| size >= LARGE_BLOCK_BYTES as u64);
    model.large_sizes.sort_by(|a, b| b.cmp(a));
    assert!(
        ledger
            .read_whole()
            .blocks
            .iter()
            .map(|block| block.bytes)
            .eq(model.large_sizes),
        "seed {seed}"
    );
}

#[test]
fn one_thread_matches_the_model_exactly() {
    (0..40).for_each(|seed| run_against_model(seed, HOST, 1, 0));
}

#[test]
fn several_threads_match_the_model_with_the_peak_in_its_bound() {
    for (seed, shards) in (0..60).zip([2, 3, 20].into_iter().cycle()) {
        run_against_model(seed, HOST, shards, shards as u64 * PEAK_ERROR_PER_THREAD);
    }
}

#[test]
fn other_domains_are_exact_on_any_number_of_threads() {
    (0..10).for_each(|seed| run_against_model(seed, DomainId(1), 3, 0));
}

#[test]
fn only_the_largest_freed_blocks_are_listed() {
    let ledger = ledger_with_sites(HOST);
    let mut shard = Shard::new(ledger, 0).unwrap();
    let counters = shard.counters(SiteId(0)).unwrap();
    let mut sizes: Vec<_> = (0..3000)
        .map(|extra| LARGE_BLOCK_BYTES as u64 + extra)
        .collect();
    let expected: Vec<_> = sizes.iter().rev().take(LISTED_BLOCKS).copied().collect();
    fastrand::Rng::with_seed(3).shuffle(&mut sizes);
    for size in sizes {
        let tag = shard.allocate(HOST, counters, Extent::of_size(size));
        shard.free(HOST, tag, Extent::of_size(size));
    }
    assert!(
        ledger
            .read_whole()
            .blocks
            .iter()
            .map(|block| block.bytes)
            .eq(expected)
    );
}

#[test]
fn timed_blocks_stand_for_all_blocks_even_in_a_periodic_program() {
    let ledger = ledger_with_sites(HOST);
    let mut shard = Shard::new(ledger, 4).unwrap();
    let counters = shard.counters(SiteId(0)).unwrap();
    // Every fourth block stays live.
    for number in 0..1_000_000 {
        let tag = shard.allocate(HOST, counters, Extent::of_size(10));
        if number % 4 != 0 {
            shard.free(HOST, tag, Extent::of_size(10));
        }
    }
    let site = &ledger.read_whole().sites[0];
    let sum = |histogram: &raw::Histogram| histogram.iter().map(|&(_, count)| count).sum::<u64>();
    assert!(
        sum(&site.lifetimes).abs_diff(750_000) < 30_000,
        "{:?}",
        site.lifetimes
    );
    assert!(
        sum(&site.live_ages).abs_diff(2_500_000) < 300_000,
        "{:?}",
        site.live_ages
    );
}

#[test]
fn a_read_sees_one_moment_while_blocks_pass_between_threads() {
    const IN_FLIGHT: u64 = 64;
    let ledger = ledger_with_sites(HOST);
    let (sender, receiver) = mpsc::sync_channel(IN_FLIGHT as usize);
    let done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(move || {
            let mut shard = Shard::new(ledger, 5).unwrap();
            let counters = shard.counters(SiteId(0)).unwrap();
            (0..200_000).for_each(|_| {
                sender
                    .send(shard.allocate(HOST, counters, Extent::of_size(1000)))
                    .unwrap()
            });
        });
        threads.spawn(|| {
            let mut shard = Shard::new(ledger, 6).unwrap();
            receiver
                .into_iter()
                .for_each(|tag| shard.free(HOST, tag, Extent::of_size(1000)));
            done.store(true, Relaxed);
        });
        while !done.load(Relaxed) {
            // One block in each thread's hands, and one event of each in progress.
            let live = ledger.read_whole().sites[0].live_bytes;
            assert!(
                live <= (IN_FLIGHT + 4) * 1000,
                "{live} bytes were never live"
            );
        }
    });
    let site = &ledger.read_whole().sites[0];
    assert_eq!(
        (site.allocations, site.live_blocks, site.live_bytes),
        (200_000, 0, 0)
    );
}

#[test]
fn threads_that_share_counters_lose_no_count() {
    let ledger = ledger_with_sites(HOST);
    ledger.allowance.end_plenty();
    std::thread::scope(|threads| {
        for first_seed in [0, 1000, 2000, 3000] {
            threads.spawn(move || {
                // Each new shard begins without counters of its own.
                for seed in first_seed..first_seed + 200 {
                    let mut shard = Shard::new(ledger, seed).unwrap();
                    for size in 1..=100 {
                        let (counters, block) = (shard.counters(SiteId(0)), Extent::of_size(size));
                        let tag = shard.allocate(HOST, counters.unwrap(), block);
                        if size > 1 {
                            shard.free(HOST, tag, block);
                        }
                    }
                }
            });
        }
    });
    let site = &ledger.read_whole().sites[0];
    assert_eq!(
        (site.allocations, site.allocated_bytes),
        (80_000, 800 * 5050)
    );
    assert_eq!((site.live_blocks, site.live_bytes), (800, 800));
    assert!(ledger.counters.len() < 400);
}
