//! Stacks that are hard to unwind.

use std::ffi::{c_int, c_void};
use std::hint::black_box;

#[inline(never)]
fn allocate(size: usize) {
    black_box(Vec::<u8>::with_capacity(size));
}

extern "C" fn compare(a: *const c_void, b: *const c_void) -> c_int {
    allocate(24);
    // SAFETY: `qsort` passes pointers to the numbers.
    unsafe { (*a.cast::<u64>()).cmp(&*b.cast::<u64>()) as c_int }
}

/// glibc sorts small arrays in a buffer from `alloca`, so its frame differs in size.
#[inline(never)]
pub fn qsort() {
    for len in (2..200).chain([5000]) {
        let mut numbers: Vec<u64> = (0..len).map(|number| number * 7919 % 1013).collect();
        // SAFETY: the pointer, the count and the size describe the vector.
        unsafe { libc::qsort(numbers.as_mut_ptr().cast(), numbers.len(), 8, Some(compare)) };
        assert!(numbers.is_sorted());
    }
}

#[inline(never)]
fn descend(levels: u32) {
    match levels {
        0 => (0..50).for_each(|_| allocate(1000)),
        _ => descend(levels - 1),
    }
    black_box(levels);
}

/// Goes past the depth limit and back, one frame at a time, and then far past it.
pub fn deep() {
    (480..540)
        .chain((480..540).rev())
        .chain([10_000])
        .for_each(descend);
}

/// The next of a fixed series of scrambled numbers.
fn scramble(path: u64) -> u64 {
    path.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)
}

#[repr(align(256))]
struct Aligned(u8);

/// A realigned frame is found through the frame pointer, and leaves stale return addresses in the
/// gap above it.
#[inline(never)]
fn realigned(path: u64, levels: u32) {
    let local = Aligned(1);
    branch(path, levels);
    black_box(black_box(&local).0);
}

#[inline(never)]
fn plain<const WORDS: usize>(path: u64, levels: u32) {
    let local = [0_u64; WORDS];
    branch(path, levels);
    black_box(&local);
}

#[inline(always)]
fn branch(path: u64, levels: u32) {
    match (levels, path >> 62) {
        (0, _) => allocate(8),
        (_, 0) => plain::<1>(scramble(path), levels - 1),
        (_, 1) => plain::<5>(scramble(path), levels - 1),
        _ => realigned(scramble(path), levels - 1),
    }
}

/// Few stacks, again and again, so that they are found in the memo.
pub fn aligned_frames() {
    (0..20_000).for_each(|round| branch(scramble(scramble(round)), round as u32 % 5));
}

/// 50,000 allocations of 8 bytes, nearly each with a stack of its own.
pub fn many() {
    (0..50_000).for_each(|round| branch(scramble(scramble(round)), 14));
}

#[inline(never)]
pub fn distinct(stacks: u64) {
    (0..stacks).for_each(|round| branch(scramble(scramble(round)), 10));
}

extern "C" fn handler(_: c_int) {
    allocate(777);
}

#[inline(never)]
pub fn signal_frame() {
    // SAFETY: the signal is raised here, outside the allocator, so its handler may allocate.
    unsafe {
        libc::signal(libc::SIGUSR1, handler as *const () as usize);
        (0..100).for_each(|_| _ = libc::raise(libc::SIGUSR1));
    }
}
