//! `managed NAME` runs one program whose profile, or whose whole process, the tests look at.

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use memprof::manage::{Backing, Domain, Element, Error, Planner, Pool, Pooled, Purpose, Shape};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const MIB: usize = 1 << 20;
/// Over twice the thresholds that the tests set.
const LONG: Duration = Duration::from_millis(300);

fn main() {
    match std::env::args().nth(1).expect("a name").as_str() {
        "purposes" => purposes(),
        "long-scratch" => scratch(true),
        "short-scratch" => scratch(false),
        "unused" => uses(false),
        "used" => uses(true),
        "arena" => arena(),
        "pool-leak" => pool_leak(),
        "pool-fills" => pool_fills(),
        "pool-pressure" => pool_pressure(),
        "plans" => plans(),
        "every-part" => every_part(),
        "off" => off(),
        "limits" => limits(),
        unknown => panic!("there is no program called {unknown}"),
    }
}

#[memprof::track_mem(purpose = "Parameters")]
fn weights() -> Vec<u8> {
    let _inner = memprof::scope("untagged child");
    vec![1; 8 * MIB]
}

fn purposes() {
    let pool = Pool::<f32>::new("activations", u64::MAX);
    let _weights = weights();
    drop(pool.take(MIB / 4));
    let _scope = Purpose::CACHE.scope("outer");
    let _cache = black_box(vec![1_u8; 2 * MIB]);
    // The tag wins over the scope, and this block makes the peak.
    let mut layer = pool.take(MIB);
    layer.tag(Purpose::ACTIVATIONS, Shape::new([MIB], Element::F32));
}

fn scratch(is_kept: bool) {
    let buffer = make_scratch();
    let kept = is_kept.then_some(buffer);
    sleep(LONG);
    drop(kept);
}

#[memprof::track_mem(purpose = "scratch")]
fn make_scratch() -> Vec<u8> {
    vec![1; 4 * MIB]
}

fn uses(uses_both: bool) {
    let pinned = Domain::declare("pinned", Backing::Host).unwrap();
    let (hot, cold) = (pinned.record(2 * MIB as u64), make_cold(pinned));
    cold.note_write(100);
    sleep(LONG);
    hot.note_read(10);
    if uses_both {
        cold.note_read(100);
    }
}

fn make_cold(domain: Domain) -> memprof::manage::Allocation {
    domain.record(3 * MIB as u64)
}

fn arena() {
    let arena = Domain::declare("arena", Backing::Heap).unwrap();
    let mut kept = Vec::with_capacity(8);
    for epoch in 0..8 {
        kept.push((vec![1_u8; MIB], arena.record(MIB as u64)));
        memprof::checkpoint(format!("epoch {epoch}"));
    }
}

/// The buffers that leak were all made by another line.
fn pool_leak() {
    let pool = Pool::<u8>::new("frames", u64::MAX);
    drop(black_box([(); 8].map(|()| pool.take(MIB))));
    for epoch in 0..8 {
        drop(pool.take(MIB));
        std::mem::forget(never_given_back(&pool));
        memprof::checkpoint(format!("epoch {epoch}"));
    }
}

fn never_given_back(pool: &Pool<u8>) -> Pooled<u8> {
    pool.take(MIB)
}

fn pool_fills() {
    let pool = Pool::<u8>::new("frames", u64::MAX);
    for epoch in 0..8 {
        drop(pool.take([4, 5, 6, 7, 8, 10, 12, 14][epoch] * MIB / 4));
        memprof::checkpoint(format!("epoch {epoch}"));
    }
    std::mem::forget(pool);
}

/// `MEMPROF_CGROUP` names a made-up cgroup with a limit of 1000 bytes.
fn pool_pressure() {
    let usage = std::path::PathBuf::from(std::env::var_os("MEMPROF_CGROUP").unwrap())
        .join("memory.current");
    let pool = Pool::<u8>::new("frames", u64::MAX);
    drop(pool.take(MIB));
    sleep(LONG);
    assert_eq!(pool.stats().idle_bytes, MIB as u64);
    std::fs::write(usage, "900").unwrap();
    let start = Instant::now();
    while pool.stats().idle_bytes > 0 {
        assert!(start.elapsed().as_secs() < 100, "the pool stayed full");
        sleep(Duration::from_millis(10));
    }
}

fn plans() {
    let device = Domain::declare("device", Backing::Device).unwrap();
    let batch = |size: usize| {
        let _attention = device.record((1000 * size * size) as u64);
        std::thread::scope(|threads| _ = threads.spawn(|| black_box(vec![1_u8; size * 100_000])));
    };
    let both = |host, on_device| {
        Planner::new("host", host)
            .and("device", on_device)
            .margin(0.0)
    };
    let plan = both(5_050_000, 100_000_000).plan(1000, batch).unwrap();
    assert_eq!(
        (plan.size(), plan.peak_bytes("device")),
        (50, Some(2_500_000))
    );
    memprof::reset_peak();
    assert_eq!(
        both(100_000_000, 1_000_500)
            .plan(1000, batch)
            .unwrap()
            .size(),
        31
    );
    assert_eq!(
        memprof::domain_totals("device").unwrap().peak_bytes,
        961_000
    );
    assert_eq!(
        both(100_000_000, 1_000_500).plan(7, batch).unwrap().size(),
        7
    );

    // What the first run keeps is needed by all.
    let mut table = None;
    let keeping = |size| {
        table.get_or_insert_with(|| device.record(600));
        drop(device.record(size as u64 * 10));
    };
    assert_eq!(
        Planner::new("device", 1000)
            .plan(1000, keeping)
            .unwrap()
            .size(),
        30
    );

    let why = |planner: Planner, max_size| planner.plan(max_size, batch).unwrap_err().to_string();
    assert_eq!(
        why(both(1 << 30, 999), 9),
        "no batch fits: one item needs 1000 B of device, and the budget allows 999 B"
    );
    assert!(
        why(Planner::new("gpu:7", 1), 9)
            .contains(r#"no domain "gpu:7"; there are ["host", "device"]"#)
    );
    assert!(why(both(1, 1), 0).contains("size allowed is 0"));
    for margin in [1.0, -0.1, f64::NAN] {
        assert!(why(both(1, 1).margin(margin), 9).contains("margin"));
    }
}

fn off() {
    let mut block = Domain::declare("pinned", Backing::Host).unwrap().record(5);
    block.resize(7);
    block.tag(Purpose::CACHE, None);
    block.note_read(1);
    assert_eq!(block.bytes(), 7);
    let pool = Pool::<u8>::new("frames", 100);
    (0..3).for_each(|_| drop(pool.take(10)));
    assert_eq!(pool.stats().hits, 2);
    let planned = Planner::new("host", 1 << 30).plan(9, |_| unreachable!());
    assert!(matches!(planned, Err(Error::CannotPlan(why)) if why.contains("is off")));
}

fn limits() {
    Purpose::CACHE.tag_scope("twice");
    Purpose::SCRATCH.tag_scope("twice");
    let huge = Domain::declare("huge", Backing::Device).unwrap();
    drop(huge.record(u64::MAX));
    let domain = Domain::declare("<many>\n", Backing::Device).unwrap();
    for number in 0..1100 {
        let mut block = domain.record(1);
        block.tag(Purpose::new(format!("purpose {number}")), None);
        std::mem::forget(block);
        drop(Pool::<u8>::new(format!("pool {number}"), 0).take(1));
    }
}

/// Makes the profiles under `tests/profiles`: small, with something in every part of the format.
fn every_part() {
    // wgpu's own stacks would make the file large.
    memprof::pause();
    let (device, queue) = wgpu30::Device::noop(&Default::default());
    let device = memprof::wgpu_30::TrackedDevice::new(device);
    let queue = device.track_queue(queue);
    let pool = memprof::wgpu_30::GpuPool::new(&device, &queue, "frames", 1 << 20);
    let frame = || {
        pool.take::<f32>(1024, wgpu30::BufferUsages::STORAGE)
            .unwrap()
    };
    drop(frame());
    let frame = frame();
    frame.write(&queue, 0, &[1.0; 16]).unwrap();
    frame.tag(Purpose::ACTIVATIONS, Shape::new([32, 32], Element::F32));
    memprof::resume();
    let weights = weights();
    let mut log = Vec::new();
    for epoch in 0..5 {
        log.extend([0_u8; 100_000]);
        memprof::checkpoint(format!("epoch {epoch}"));
    }
    let block = make_cold(Domain::declare("pinned", Backing::Host).unwrap());
    block.note_read(7);
    memprof::pause();
    std::mem::forget((device, queue, pool, frame, weights, log, block));
}
