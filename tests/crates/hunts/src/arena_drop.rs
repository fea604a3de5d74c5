//! `[DEPTH]`: an arena skips `Drop`, so 11.4 MiB leaks over 2^DEPTH stacks.

use std::hint::black_box;
use std::mem::ManuallyDrop;

use crate::{Hunt, pause};

type Arena = Vec<ManuallyDrop<String>>;

#[inline(never)]
fn name(arena: &mut Arena) {
    arena.push(ManuallyDrop::new("x".repeat(40)));
}

#[inline(never)]
fn call(arena: &mut Arena, bits: u32, depth: u32) {
    expression(arena, bits, depth);
    black_box(1);
}

#[inline(never)]
fn index(arena: &mut Arena, bits: u32, depth: u32) {
    expression(arena, bits, depth);
    black_box(2);
}

#[inline(never)]
fn expression(arena: &mut Arena, bits: u32, depth: u32) {
    match (depth, bits & 1) {
        (0, _) => name(arena),
        (_, 0) => call(arena, bits >> 1, depth - 1),
        _ => index(arena, bits >> 1, depth - 1),
    }
}

pub fn run(hunt: &Hunt) {
    let (depth, mut random) = (hunt.argument(0, 13), fastrand::Rng::with_seed(1));
    let mut arena = Arena::new();
    for _file in 0..300 {
        for _ in 0..1000 {
            expression(&mut arena, random.u32(..), depth);
        }
        if hunt.mended {
            arena.drain(..).map(ManuallyDrop::into_inner).for_each(drop);
        }
        arena.clear();
        pause(5);
    }
    hunt.end();
}
