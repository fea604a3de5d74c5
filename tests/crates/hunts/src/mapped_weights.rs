//! Maps a large file and reads all of it. The twin reads a little, which is still its highest RSS.

use std::hint::black_box;
use std::os::fd::AsRawFd;

use crate::{Hunt, pause};

const BYTES: usize = 96 << 20;

struct Weights(*mut u8);

impl Drop for Weights {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's.
        unsafe { libc::munmap(self.0.cast(), BYTES) };
    }
}

#[inline(never)]
fn load() -> Weights {
    let file = std::fs::File::create_new("weights.bin").unwrap();
    file.set_len(BYTES as u64).unwrap();
    let (anywhere, file) = (std::ptr::null_mut(), file.as_raw_fd());
    // SAFETY: a new mapping overlaps nothing.
    let start = unsafe { libc::mmap(anywhere, BYTES, libc::PROT_READ, libc::MAP_SHARED, file, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    Weights(start.cast())
}

pub fn run(hunt: &Hunt) {
    let weights = load();
    for at in (0..if hunt.mended { 4 << 20 } else { BYTES }).step_by(4096) {
        // SAFETY: the byte is in the mapping.
        black_box(unsafe { *weights.0.add(at) });
    }
    pause(1000);
    hunt.end();
}
