//! Blocks that are strongly aligned, huge, or not to be had.

use std::alloc::{self, Layout};
use std::hint::black_box;
use std::time::Duration;

use crate::totals;

sites!(survivor, after_exhaustion);

/// For each alignment from 1 B to 2 MiB and each of four sizes, a zeroed block is made, doubled,
/// cut to one byte and freed.
#[inline(never)]
pub fn alignments() {
    let before = totals();
    for align in (0..=21).map(|power| 1_usize << power) {
        for size in [1, 1000, 65_535, 100_000] {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            // SAFETY: no size is zero, and the block is used within the layout that it has.
            unsafe {
                let bytes = |block: *mut u8, size| {
                    assert!(!block.is_null() && block.addr().is_multiple_of(align));
                    std::slice::from_raw_parts_mut(black_box(block), size)
                };
                let block = alloc::alloc_zeroed(layout(size));
                assert_eq!(*bytes(block, size), [0; 100_000][..size]);
                block.write_bytes(9, size);
                let block = alloc::realloc(block, layout(size), 2 * size);
                assert_eq!(*bytes(block, size), [9; 100_000][..size]);
                block.write_bytes(8, 2 * size);
                let block = alloc::realloc(block, layout(2 * size), 1);
                assert_eq!(bytes(block, 1), [8]);
                alloc::dealloc(block, layout(1));
            }
        }
    }
    let after = totals();
    assert_eq!(after.allocations - before.allocations, 22 * 4 * 3);
    assert_eq!(after.live_bytes, before.live_bytes);
}

/// A field of `/proc/self/status`, in bytes.
fn status_bytes(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, rest) = status.split_once(name).unwrap();
    let kibibytes = rest.split_whitespace().next().unwrap();
    kibibytes.parse::<u64>().unwrap() << 10
}

#[inline(never)]
pub fn huge_zeroed() {
    const SIZE: usize = 4 << 30;
    const PAGE: usize = 4096;
    let block = black_box(vec![0_u8; SIZE]);
    drop(memprof::snapshot());
    // The allocator's own header may have brought in a huge page at the start.
    let start = (block.as_ptr().addr() + (2 << 20)).next_multiple_of(PAGE);
    let length = block.as_ptr().addr() + SIZE - start;
    let mut pages = vec![0_u8; length.div_ceil(PAGE)];
    // SAFETY: there is a byte for each page, and the range itself is not touched.
    let failed = unsafe { libc::mincore(start as _, length, pages.as_mut_ptr()) };
    assert_eq!(failed, 0);
    // Another may lie at the end, where the mapping has merged with its neighbour.
    let untouched = &pages[..pages.len() - (2 << 20) / PAGE];
    assert!(*untouched == *vec![0; untouched.len()]);
    assert!(status_bytes("VmHWM:") < 256 << 20);
    std::mem::forget(block);
}

/// Blocks with a trailer and blocks without one survive a realloc that fails, and half are freed.
pub fn failed_reserve() {
    const TOO_MUCH: usize = 1 << 60;
    let sizes = [1000; 1000].into_iter().chain([100_000; 10]);
    let mut blocks: Vec<_> = sizes.map(survivor).collect();
    let before = totals();
    for size in [TOO_MUCH, isize::MAX as usize] {
        let mut empty = Vec::<u8>::new();
        assert!(black_box(&mut empty).try_reserve_exact(size).is_err());
        for block in &mut blocks {
            let more = size - block.len();
            assert!(black_box(block).try_reserve_exact(more).is_err());
        }
    }
    assert_eq!(totals(), before);
    for (number, block) in blocks.into_iter().enumerate() {
        assert_eq!(*block, [1; 100_000][..block.len()]);
        if number % 2 == 0 {
            std::mem::forget(block);
        }
    }
}

/// Lets no mapping be made or grow, and returns the limit that there was.
fn limit_data(bytes: libc::rlim_t) -> libc::rlim_t {
    // SAFETY: all zeros is a valid limit, and both calls get a valid pointer.
    unsafe {
        let mut limit: libc::rlimit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_DATA, &mut limit), 0);
        let before = std::mem::replace(&mut limit.rlim_cur, bytes);
        assert_eq!(libc::setrlimit(libc::RLIMIT_DATA, &limit), 0);
        before
    }
}

/// Takes every block that the allocator has left.
fn take_all(blocks: &mut Vec<Vec<u8>>) {
    for size in [1 << 20, 10_000, 1000, 100] {
        loop {
            let mut block = Vec::new();
            if block.try_reserve_exact(size).is_err() {
                break;
            }
            assert!(blocks.len() < blocks.capacity(), "there is no limit");
            blocks.push(black_box(block));
        }
    }
}

/// Memory runs out for a while, for memprof's thread too, and the program recovers.
pub fn exhaustion() {
    let mut blocks = Vec::with_capacity(100_000);
    let before = totals();
    let limit = limit_data(1);
    for _ in 0..10 {
        take_all(&mut blocks);
        std::thread::sleep(Duration::from_millis(5));
    }
    blocks.clear();
    limit_data(limit);
    assert_eq!(totals().live_bytes, before.live_bytes);
    std::mem::forget(after_exhaustion(1 << 20));
}

/// The program ends in good order, with no memory left for a report.
pub fn exit_exhausted() {
    let mut blocks = Vec::with_capacity(100_000);
    limit_data(1);
    take_all(&mut blocks);
    std::process::exit(9);
}
