//! Small keys, made between large rows, keep the pages of the freed rows resident.

use std::hint::black_box;

use crate::{Hunt, pause};

const ROWS: usize = 50_000;

fn key(number: usize) -> String {
    format!("key-{number}")
}

fn row() -> Vec<u8> {
    vec![1; 1500]
}

pub fn run(hunt: &Hunt) {
    let (mut rows, mut keys) = (Vec::with_capacity(ROWS), Vec::with_capacity(ROWS / 4));
    if hunt.mended {
        keys.extend((0..ROWS).step_by(4).map(key));
    }
    for number in 0..ROWS {
        rows.push(row());
        if number % 4 == 0 && !hunt.mended {
            keys.push(key(number));
        }
    }
    drop(black_box(rows));
    pause(1000);
    hunt.end();
    black_box(keys);
}
