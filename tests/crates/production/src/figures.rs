//! Programs whose figures are known.

use std::hint::black_box;
use std::sync::mpsc;

use memprof::Threshold;

/// Makes blocks of `sizes` in turn, and keeps every other round. A function would be the site.
macro_rules! make {
    ($sizes:expr, $rounds:expr) => {
        for round in 0..$rounds {
            for size in $sizes {
                let block = black_box(Vec::<u8>::with_capacity(size));
                if round % 2 == 0 {
                    std::mem::forget(block);
                }
            }
        }
    };
}

#[memprof::track_mem]
#[inline(never)]
fn tiny() {
    make!([8], 40_000);
}

#[memprof::track_mem]
#[inline(never)]
fn huge() {
    make!([6000, 1 << 20], 20);
}

#[memprof::track_mem]
#[inline(never)]
fn mixed() {
    make!([48, 200, 700, 4096, 20_000], 100);
}

/// Each block is made with 100 bytes and grown to 3,000.
#[memprof::track_mem]
#[inline(never)]
fn grown() {
    for round in 0..400 {
        let mut block = black_box(Vec::<u8>::with_capacity(100));
        block.reserve_exact(3000);
        if round % 2 == 0 {
            std::mem::forget(black_box(block));
        }
    }
}

pub fn samples(path: &str) {
    let before = memprof::totals().unwrap();
    [tiny, huge, mixed, grown].iter().for_each(|kind| kind());
    let after = memprof::totals().unwrap();
    println!(
        "{} {} {}",
        after.allocations - before.allocations,
        after.allocated_bytes - before.allocated_bytes,
        after.live_bytes - before.live_bytes
    );
    if !path.is_empty() {
        memprof::snapshot().save(path).unwrap();
    }
}

#[memprof::track_mem]
fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

pub fn steers() {
    let totals = || memprof::totals().unwrap();
    drop(block(8 << 20));
    let start = totals();
    assert!(start.peak_bytes >= start.live_bytes + (8 << 20));
    assert_eq!(memprof::domain_totals("host"), Some(start));
    assert_eq!(memprof::domain_totals("none"), None);

    memprof::reset_peak();
    assert_eq!(totals().peak_bytes, start.live_bytes);
    assert_eq!(totals().allocations, start.allocations);

    let earlier = block(1000);
    memprof::pause();
    let unseen = block(16 << 20);
    drop(earlier);
    memprof::resume();
    drop(unseen);
    assert_eq!(totals().allocations, start.allocations + 1);
    assert_eq!(totals().live_bytes, start.live_bytes);
    assert_eq!(totals().peak_bytes, start.live_bytes + 1000);

    memprof::reset();
    drop(block(500));
    let end = totals();
    assert_eq!((end.allocations, end.allocated_bytes), (1, 500));
    assert_eq!(end.live_bytes, start.live_bytes);
    assert_eq!(end.peak_bytes, start.live_bytes + 500);
}

#[memprof::track_mem(max_allocations = 0, on_limit = "report")]
fn frugal() {
    drop(block(100));
}

pub fn breaks_a_limit() {
    (0..9).for_each(|_| frugal());
}

/// Prints the dump of one crossing. The callback before its own panics.
pub fn crosses() {
    const THRESHOLD: Threshold = Threshold::LiveBytes(10 << 20);
    let (sender, receiver) = mpsc::channel();
    memprof::dump_at(THRESHOLD, |_| std::panic::resume_unwind(Box::new(())));
    memprof::dump_at(THRESHOLD, move |crossing| {
        sender.send(crossing.clone()).unwrap()
    });
    let _held = block(8 << 20);
    let crossing = receiver.recv().unwrap();
    assert!(crossing.live_bytes() >= 11 << 20);
    println!("{}", crossing.dump().unwrap().display());
}
