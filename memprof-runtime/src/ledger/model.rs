//! Models of the ledger, for loom: blocks that change threads, and reads beside writers.

use super::counters::SiteCounters;
use super::totals::BATCH;
use super::{Extent, Ledger, Shard, Tag};
use crate::data::limits::{LARGE_BLOCK_BYTES, PEAK_ERROR_PER_THREAD};
use crate::data::raw::{DomainId, FrameId, Place, SiteId, StackId};
use crate::store::histogram::Spare;
use crate::store::model::{check, spawn};
use crate::store::zeroed;

const HOST: DomainId = DomainId::HOST;
const LARGE: u64 = LARGE_BLOCK_BYTES as u64;

/// A ledger in memory that lasts for one execution.
fn new_ledger() -> &'static Ledger {
    #[repr(align(128))]
    struct Room([u8; size_of::<Ledger>()]);
    // SAFETY: zero is a number.
    unsafe impl crate::store::Zeroed for Room {}
    let room = zeroed::<Room>().unwrap().0.as_mut_ptr().cast::<Ledger>();
    // SAFETY: the memory is new, large enough and aligned to a page.
    unsafe {
        room.write(Ledger::new());
        &*room
    }
}

/// The site whose stack is this one frame.
fn site(ledger: &Ledger, frame: u32) -> SiteId {
    let found = ledger
        .catalog
        .find_or_add(frame.into(), Place::default(), |adding| {
            adding.child(StackId::ROOT, FrameId(frame)).unwrap()
        });
    found.unwrap()
}

fn block(size: u64) -> Extent {
    Extent { address: 0, size }
}

fn allocate(shard: &mut Shard, site: SiteId, size: u64) -> Tag {
    let counters = shard.counters(site).unwrap();
    shard.allocate(HOST, counters, block(size))
}

fn shards(ledger: &'static Ledger) -> [Shard; 2] {
    [1, 2].map(|seed| Shard::new(ledger, seed).unwrap())
}

#[test]
fn a_site_that_is_read_has_its_stack() {
    check(3, || {
        let ledger = new_ledger();
        site(ledger, 10);
        let writer = spawn(|| site(ledger, 11));
        let count = ledger.catalog.site_count();
        let places = (0..count).map(|id| ledger.catalog.place(SiteId(id)).unwrap());
        let (places, stacks): (Vec<_>, _) = (
            places.collect(),
            Vec::from_iter(
                (0..ledger.catalog.stack_count())
                    .map(|id| ledger.catalog.node(StackId(id)).unwrap_or_default()),
            ),
        );
        for (frame, place) in (10..).zip(places) {
            assert_eq!(stacks[place.stack.index()].frame, FrameId(frame));
        }
        assert_eq!(writer.join().unwrap(), SiteId(1));
    });
}

#[test]
fn a_read_sees_a_cell_as_it_was_when_the_read_began() {
    check(4, || {
        let (totals, counters) = (
            new_ledger().totals(HOST),
            &*zeroed::<SiteCounters>().unwrap(),
        );
        (counters.write()).allocate(totals.epoch(), 100, 1, 100, &mut Spare::default());
        totals.offer_peak(100);
        let read = totals.begin_read();
        let writer = spawn(|| {
            let counters = counters.write();
            counters.release(totals.epoch(), 1, 100);
            counters.allocate(totals.epoch(), 100, 2, 200, &mut Spare::default());
        });
        let (live, at_peak) = counters.live_at(read);
        assert_eq!((live.blocks, live.bytes), (1, 100));
        assert_eq!((at_peak.blocks, at_peak.bytes), (1, 100));
        writer.join().unwrap();
        assert_eq!(counters.live_at(totals.begin_read()).0.bytes, 200);
    });
}

#[test]
fn two_writers_of_shared_counters_lose_nothing() {
    check(2, || {
        let ledger = new_ledger();
        let (totals, counters) = (ledger.totals(HOST), &*zeroed::<SiteCounters>().unwrap());
        counters.assign(site(ledger, 1), true);
        (counters.write()).allocate(totals.epoch(), 100, 3, 300, &mut Spare::default());
        let release = || counters.write().release(totals.epoch(), 1, 100);
        let other = spawn(release);
        release();
        other.join().unwrap();
        let (live, _) = counters.live_at(totals.begin_read());
        assert_eq!((live.blocks, live.bytes), (1, 100));
    });
}

#[test]
fn a_batch_that_is_being_published_is_never_seen_twice() {
    check(4, || {
        let ledger = new_ledger();
        let (site, [mut shard, _]) = (site(ledger, 1), shards(ledger));
        allocate(&mut shard, site, BATCH as u64);
        let writer = spawn(move || allocate(&mut shard, site, 1));
        let seen = ledger.live_bytes(HOST);
        assert!([0, BATCH, BATCH + 1].contains(&seen), "{seen}");
        writer.join().unwrap();
        assert_eq!(ledger.live_bytes(HOST), BATCH + 1);
    });
}

/// The free gives the block's record back to the shard that is taking records.
#[test]
fn a_block_that_another_thread_frees_leaves_its_site_and_its_record() {
    check(3, || {
        let ledger = new_ledger();
        let (site, [mut maker, mut freer]) = (site(ledger, 1), shards(ledger));
        let [handed, own] = [LARGE, LARGE + 1].map(|size| allocate(&mut maker, site, size));
        maker.free(HOST, own, block(LARGE + 1));
        let freeing = spawn(move || freer.free(HOST, handed, block(LARGE)));
        let tags = [2 * LARGE, 3 * LARGE].map(|size| allocate(&mut maker, site, size));
        freeing.join().unwrap();
        assert!(tags[0] != tags[1]);
        let reading = ledger.read_whole();
        let live = reading.blocks.iter().filter(|it| it.freed_ns.is_none());
        assert!(live.map(|it| it.bytes).eq([3 * LARGE, 2 * LARGE]));
        assert_eq!(reading.sites[0].live_bytes, 5 * LARGE);
        assert_eq!(ledger.live_bytes(HOST), 5 * LARGE as i64);
        // No record is lost: all three are in use after one more block.
        allocate(&mut maker, site, LARGE);
        assert_eq!(ledger.sampled.len(), 3);
    });
}

#[test]
fn a_reader_never_mixes_two_blocks_that_had_one_record() {
    check(2, || {
        let ledger = new_ledger();
        let (site, [mut shard, _]) = (site(ledger, 1), shards(ledger));
        let counters = shard.counters(site).unwrap();
        let at = |size| Extent {
            address: size as usize,
            size,
        };
        let tag = shard.allocate(HOST, counters, at(100));
        let record = ledger.sampled.get(tag.sampled().unwrap()).unwrap();
        let writer = spawn(move || {
            shard.free(HOST, tag, at(100));
            assert!(shard.allocate(HOST, counters, at(LARGE)) == tag);
        });
        if let Some(seen) = record.observe() {
            let figures = [seen.address as u64, seen.first_bytes];
            assert_eq!(figures, [seen.bytes; 2]);
        }
        writer.join().unwrap();
    });
}

#[test]
fn two_threads_that_free_at_once_do_not_lose_the_peak() {
    const SIZE: u64 = 10 * PEAK_ERROR_PER_THREAD;
    check(2, || {
        let ledger = new_ledger();
        let (site, [mut first, mut second]) = (site(ledger, 1), shards(ledger));
        let (held, other) = (
            allocate(&mut first, site, SIZE),
            allocate(&mut second, site, 2 * SIZE),
        );
        let freeing = spawn(move || second.free(HOST, other, block(2 * SIZE)));
        first.free(HOST, held, block(SIZE));
        freeing.join().unwrap();
        assert_eq!(ledger.peak_bytes(HOST), 3 * SIZE);
        assert_eq!(ledger.live_bytes(HOST), 0);
    });
}

/// Only live bytes are read beside the writer: each more counter would double the executions.
#[test]
fn a_read_beside_a_realloc_from_another_thread_has_only_true_figures() {
    check(2, || {
        let ledger = new_ledger();
        let (old, [mut maker, mut grower]) = (site(ledger, 1), shards(ledger));
        let tag = allocate(&mut maker, old, 100);
        let growing = spawn(move || {
            let counters = grower.counters(site(ledger, 2)).unwrap();
            grower.reallocate(HOST, counters, tag, block(100), block(300));
        });
        let mut live = Vec::new();
        ledger.read_live(&mut live);
        for ((bytes, _), size) in live.iter().zip([100, 300]) {
            assert!([0, size].contains(bytes), "{live:?}");
        }
        growing.join().unwrap();
        let reading = ledger.read_whole();
        let held = reading.sites.iter();
        let held = held.map(|site| (site.live_bytes, site.bytes_at_peak));
        assert!(held.eq([(0, 0), (300, 300)]), "{:?}", reading.sites);
    });
}
