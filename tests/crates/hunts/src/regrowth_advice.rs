//! A block that ends with 81 MiB of capacity, of which 41 MiB is used.

use std::hint::black_box;

use crate::Hunt;

const MIB: usize = 1 << 20;

pub fn run(hunt: &Hunt) {
    let mut text = Vec::with_capacity(if hunt.mended { 41 * MIB } else { 81 * MIB / 8 });
    for _ in 0..41 * MIB / 4096 {
        text.extend_from_slice(&[1_u8; 4096]);
    }
    black_box(&text);
    hunt.end();
}
