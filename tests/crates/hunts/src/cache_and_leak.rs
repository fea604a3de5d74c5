//! `[SHARED]`: a bounded cache, heavy churn and one slow leak. With `true`, one helper makes the
//! blocks of all three.

use std::collections::VecDeque;
use std::hint::black_box;

use crate::{Hunt, pause};

#[inline(never)]
fn encode(length: usize) -> Vec<u8> {
    vec![7; length]
}

fn remember(cache: &mut VecDeque<Vec<u8>>, request: usize, shared: bool) {
    let size = 4096 + request * 7919 % 24_000;
    cache.push_back(if shared { encode(size) } else { vec![7; size] });
    if cache.len() > 1000 {
        cache.pop_front();
    }
}

fn scratch(shared: bool) {
    for _ in 0..20 {
        black_box(if shared { encode(900) } else { vec![7; 900] });
    }
}

fn audit(log: &mut Vec<Vec<u8>>, shared: bool) {
    log.push(if shared { encode(100) } else { vec![7; 100] });
}

pub fn run(hunt: &Hunt) {
    let shared = hunt.argument(0, false);
    let (mut cache, mut log) = (VecDeque::new(), Vec::with_capacity(10_000));
    for request in 0..10_000 {
        remember(&mut cache, request, shared);
        if hunt.mended {
            log.clear();
        } else {
            scratch(shared);
        }
        audit(&mut log, shared);
        if request % 10 == 0 {
            pause(2);
        }
    }
    hunt.end();
}
