//! Mappings of known sizes.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::null_mut;

use crate::blocks::totals;

const MIB: usize = 1 << 20;

#[inline(always)]
pub fn map(at: *mut c_void, len: usize, flags: i32, file: i32) -> *mut c_void {
    let anonymous = if file < 0 { libc::MAP_ANONYMOUS } else { 0 };
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, flags | anonymous);
    let start = unsafe { libc::mmap(at, len, access, libc::MAP_PRIVATE | flags, file, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    start
}

fn unmap(start: *mut c_void, offset: usize, len: usize) -> i32 {
    unsafe { libc::munmap(start.wrapping_byte_add(offset), len) }
}

/// Leaves 5 MiB in two parts.
#[inline(never)]
fn with_holes() {
    let start = map(null_mut(), 8 * MIB, 0, -1);
    for (offset, len) in [(0, MIB), (7 * MIB, MIB), (3 * MIB, MIB)] {
        assert_eq!(unmap(start, offset, len), 0);
    }
    assert_eq!(unmap(start, MIB + 1, MIB), -1);
}

#[inline(never)]
fn reserve() -> *mut c_void {
    black_box(map(null_mut(), 4 * MIB, libc::MAP_NORESERVE, -1))
}

#[inline(never)]
fn replace_part(start: *mut c_void) {
    map(start.wrapping_byte_add(MIB), MIB, libc::MAP_FIXED, -1);
}

#[inline(never)]
fn grow(start: *mut c_void) {
    let moved = unsafe { libc::mremap(start, 4 * MIB, 16 * MIB, libc::MREMAP_MAYMOVE) };
    assert_ne!(moved, libc::MAP_FAILED);
}

pub fn known() {
    with_holes();
    replace_part(reserve());
    grow(reserve());
}

/// Maps, unmaps and moves random pages of one stretch, against a model of which are mapped.
pub fn random() {
    const PAGES: usize = 400;
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let before = totals("mmap").live_bytes;
    // Far from where the kernel puts mappings, so that no other lands in a hole.
    let base = map(
        (1_u64 << 36) as *mut _,
        PAGES * page,
        libc::MAP_FIXED_NOREPLACE,
        -1,
    );
    let at = |number: usize| base.wrapping_byte_add(number * page);
    let (mut random, mut mapped) = (fastrand::Rng::with_seed(1), [true; PAGES]);
    for step in 0..3000 {
        let (first, count) = (random.usize(..PAGES - 30), random.usize(1..30));
        let len = count * page - random.usize(..page);
        let is_mapped = match random.u8(..3) {
            0 => map(at(first), len, libc::MAP_FIXED, -1) == at(first),
            1 => unmap(at(first), 0, len) != 0,
            _ => {
                let (to, new_count) = ((first + 100) % (PAGES - 30), random.usize(1..30));
                if mapped[first..first + count].contains(&false) {
                    continue;
                }
                let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
                map(at(first), len, libc::MAP_FIXED, -1);
                let moved =
                    unsafe { libc::mremap(at(first), len, new_count * page, flags, at(to)) };
                assert_eq!(moved, at(to));
                mapped[to..to + new_count].fill(true);
                false
            }
        };
        mapped[first..first + count].fill(is_mapped);
        let expected = mapped.iter().filter(|&&it| it).count() * page;
        assert_eq!(
            totals("mmap").live_bytes - before,
            expected as u64,
            "step {step}"
        );
    }
    unmap(base, 0, PAGES * page);
}
