//! `[steady|waves|slowing]`: a map that only ever gains entries, under a load of that shape.

use std::collections::HashMap;

use crate::{Hunt, pause};

type Streams = HashMap<u64, [u64; 6]>;

fn open(streams: &mut Streams, id: u64) {
    streams.insert(id, [id; 6]);
}

fn finish(streams: &mut Streams, id: u64, mended: bool) {
    if mended {
        streams.remove(&id);
    } else {
        streams.get_mut(&id).unwrap()[0] = 0;
    }
}

pub fn run(hunt: &Hunt) {
    let shape = hunt.argument(0, String::from("waves"));
    let (mut streams, mut ids) = (Streams::new(), 0..);
    for tick in 0..400 {
        let load = match (shape.as_str(), tick) {
            ("steady", _) => 125,
            ("waves", _) => [225, 25][tick / 50 % 2],
            (_, ..100) => 300,
            _ => 75,
        };
        for id in ids.by_ref().take(load) {
            open(&mut streams, id);
            finish(&mut streams, id, hunt.mended);
        }
        pause(5);
    }
    hunt.end();
}
