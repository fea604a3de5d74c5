//! A shared library with memprof inside.

use std::hint::black_box;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

#[inline(never)]
fn in_library(size: usize) -> Vec<u8> {
    black_box(vec![1; size])
}

/// Allocates 1000 blocks of 1000 bytes, keeps half of them for good, and returns their sum.
#[unsafe(no_mangle)]
pub extern "C" fn library_work() -> usize {
    let one = |number| {
        let block = in_library(1000);
        let sum: usize = block.iter().map(|&byte| usize::from(byte)).sum();
        if number % 2 == 0 {
            std::mem::forget(block);
        }
        sum
    };
    (0..1000).map(one).sum()
}
