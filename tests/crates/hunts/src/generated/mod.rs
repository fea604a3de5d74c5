//! `SEED`: a service that a seed makes up. The flawed form leaks, and prints how many bytes. The
//! mended form is another, healthy program, which also fills memory.

mod healthy;
mod leak;

use std::collections::VecDeque;
use std::hint::black_box;

use fastrand::Rng;

use crate::{Hunt, pause};
use healthy::Healthy;
use leak::Leak;

/// The helper that makes most blocks, so that some lines have several callers.
#[inline(never)]
fn block(bytes: usize) -> Vec<u8> {
    Vec::with_capacity(bytes)
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The requests of each tick.
fn load(shape: &str, random: &mut Rng) -> Vec<usize> {
    let (ticks, period) = (random.usize(300..500), random.usize(30..70));
    let requests = |tick: usize| match shape {
        "steady" => 10,
        "waves" => [18, 2][tick / period % 2],
        "bursts" => [40, 0, 0, 0][tick * 4 / period % 4],
        "slowing" => [24, 6][usize::from(tick > ticks / 4)],
        "fading" => 20 - 17 * tick / ticks,
        "swelling" => 2 + 17 * tick / ticks,
        _ => random.usize(..=20),
    };
    (0..ticks).map(requests).collect()
}

/// What goes on beside it, each by the toss of a coin.
#[derive(Debug)]
struct Noise {
    per_request: bool,
    per_tick: bool,
    batch_ticks: Option<usize>,
    cache_entries: Option<usize>,
    table_bytes: Option<usize>,
    idle_at: Option<usize>,
}

pub fn run(hunt: &Hunt) {
    let random = &mut Rng::with_seed(hunt.argument(0, 0));
    let shapes = ["steady", "waves", "bursts", "slowing", "fading", "swelling", "random"];
    let shape = pick(random, &shapes);
    let load = load(shape, random);
    let requests: usize = load.iter().sum();
    let bytes = (2_f64.powf(20.0 + 6.0 * random.f64())) as usize;
    let noise = Noise {
        per_request: random.bool(),
        per_tick: random.bool(),
        batch_ticks: random.bool().then(|| random.usize(10..60)),
        cache_entries: random.bool().then(|| random.usize(requests / 20..requests / 2)),
        table_bytes: random.bool().then(|| random.usize(1..16) << 19),
        idle_at: random.bool().then(|| random.usize(..load.len())),
    };
    println!("{shape} load, {noise:?}");
    let mut leak = (!hunt.mended).then(|| Leak::new(random, requests, bytes));
    let mut healthy = hunt.mended.then(|| Healthy::new(random, requests, bytes));
    let _table = black_box(noise.table_bytes.map(|bytes| vec![1_u8; bytes]));
    let (mut batch, mut cache, mut numbers) = (Vec::new(), VecDeque::new(), 0..);
    for (tick, &count) in load.iter().enumerate() {
        for request in numbers.by_ref().take(count) {
            leak.iter_mut().for_each(|it| it.serve(request));
            healthy.iter_mut().for_each(|it| it.serve(request, random));
            if noise.per_request {
                black_box([block(300), block(random.usize(1..5000))]);
            }
            if noise.batch_ticks.is_some() {
                batch.push(block(2000));
            }
            if let Some(entries) = noise.cache_entries {
                cache.push_front(block(random.usize(500..4000)));
                cache.truncate(entries);
            }
        }
        if noise.per_tick {
            (0..10).for_each(|_| _ = black_box(format!("tick {tick}")));
        }
        if noise.batch_ticks.is_some_and(|it| tick % it == 0) {
            batch.clear();
        }
        pause(if noise.idle_at == Some(tick) { 1500 } else { 4 });
    }
    leak.iter().for_each(|it| println!("{}", it.bytes()));
    hunt.end();
}
