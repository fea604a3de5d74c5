//! Resident sets whose parts have known sizes.

use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::Barrier;

use crate::mappings::map;

const MIB: usize = 1 << 20;

#[inline(never)]
fn use_stack() {
    black_box(&mut [1_u8; 6 * MIB]);
}

/// In MiB: 24 of Rust's, 16 of C's, 12 of a file, 8 of a mapping and 6 of a stack. As much again
/// of most is never touched.
pub fn parts() {
    let rust = black_box((vec![1_u8; 24 * MIB], vec![0_u8; 40 * MIB]));
    let file = std::fs::File::create_new("data.bin").unwrap();
    file.set_len(12 * MIB as u64).unwrap();
    unsafe {
        for _ in 0..16 * MIB / 4000 {
            black_box(libc::malloc(4000)).write_bytes(1, 4000);
        }
        black_box(libc::malloc(40 * MIB));
        map(null_mut(), 64 * MIB, 0, -1).write_bytes(1, 8 * MIB);
        map(null_mut(), 12 * MIB, 0, file.as_raw_fd()).write_bytes(1, 12 * MIB);
    }
    let both = Barrier::new(2);
    std::thread::scope(|scope| {
        let deep = std::thread::Builder::new().stack_size(32 * MIB);
        let work = || (use_stack(), both.wait(), both.wait());
        deep.spawn_scoped(scope, work).unwrap();
        both.wait();
        memprof::snapshot().save("held.memprof").unwrap();
        both.wait();
    });
    drop(rust);
}

/// Frees three of every four of C's blocks, some small enough for fast bins, on two threads. It
/// prints what glibc itself then says is in use and free.
pub fn holes() {
    let make_holes = || unsafe {
        let sizes = (0..40_000).map(|number| [24, 100, 700, 3000, 40][number % 5]);
        let blocks = Vec::from_iter(sizes.map(|size| black_box(libc::malloc(size))));
        let freed = blocks.iter().enumerate().filter(|it| it.0 % 4 > 0);
        freed.for_each(|(_, &block)| libc::free(block));
        black_box(libc::malloc(50 * MIB));
    };
    make_holes();
    std::thread::spawn(make_holes).join().unwrap();
    let (own, profile) = (unsafe { libc::mallinfo() }, memprof::snapshot());
    println!("{} {}", own.uordblks + own.hblkhd, own.fordblks);
    profile.save("held.memprof").unwrap();
}

/// A high that is gone before any look can be sure to fall on it.
pub fn spike() {
    drop(black_box(vec![1_u8; 64 * MIB]));
}
