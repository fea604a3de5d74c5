//! One line reached by more stacks than a point of the history lists.

use std::hint::black_box;

pub fn run() {
    let mut kept = Vec::with_capacity(512);
    memprof::checkpoint("empty");
    branch(9, &mut kept);
    memprof::checkpoint("full");
}

/// Keeps 1 KiB at each of `2^depth` stacks.
#[inline(never)]
fn branch(depth: u32, kept: &mut Vec<Vec<u8>>) {
    if depth == 0 {
        return kept.push(vec![1; 1024]);
    }
    branch(depth - 1, kept);
    branch(black_box(depth - 1), kept);
    black_box(());
}
