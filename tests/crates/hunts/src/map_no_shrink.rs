//! After a spike, 100 entries keep a table of 65 MiB.

use std::collections::HashMap;

use crate::{Hunt, pause};

type Buckets = HashMap<u64, [u64; 7], rustc_hash::FxBuildHasher>;

fn hit(map: &mut Buckets, client: u64, now: u64) {
    map.entry(client).or_insert([now; 7])[0] = now;
}

fn expire(map: &mut Buckets, now: u64, mended: bool) {
    let before = map.len();
    map.retain(|_, bucket| now - bucket[0] < 5);
    if mended && map.len() < before / 4 {
        map.shrink_to_fit();
    }
}

pub fn run(hunt: &Hunt) {
    let mut map = Buckets::default();
    for now in 0..150 {
        for client in 0..if now == 20 { 500_000 } else { 100 } {
            hit(&mut map, client, now);
        }
        if now < 30 {
            expire(&mut map, now, hunt.mended);
        }
        pause(20);
    }
    hunt.end();
}
