//! `[ENTRIES]`: cached slices of 100 bytes each keep a frame of 64 KiB.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::{Hunt, pause};

fn read_frame() -> Bytes {
    Bytes::from(vec![3_u8; 64 << 10])
}

fn decode(frame: &Bytes) -> Bytes {
    frame.slice(16..116)
}

fn admit(cache: &mut VecDeque<Bytes>, record: &Bytes, hunt: &Hunt) {
    cache.push_back(match hunt.mended {
        true => Bytes::copy_from_slice(record),
        false => record.clone(),
    });
    if cache.len() > hunt.argument(0, 2000) {
        cache.pop_front();
    }
}

pub fn run(hunt: &Hunt) {
    let mut cache = VecDeque::new();
    for number in 0..12_000 {
        admit(&mut cache, &decode(&read_frame()), hunt);
        if number % 10 == 0 {
            pause(1);
        }
    }
    hunt.end();
}
