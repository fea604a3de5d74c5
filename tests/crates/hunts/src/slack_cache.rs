//! 4,000 strings of 13 bytes, each with 64 KiB of capacity.

use std::fmt::Write;

use crate::{Hunt, pause};

fn name(number: u32, mended: bool) -> String {
    let mut name = String::with_capacity(if mended { 13 } else { 64 << 10 });
    _ = name.write_str(&format!("customer {number:04}"));
    name
}

pub fn run(hunt: &Hunt) {
    let cache = Vec::from_iter((0..4000).map(|number| name(number, hunt.mended)));
    pause(1500);
    std::hint::black_box(&cache);
    hunt.end();
    std::mem::forget(cache);
}
