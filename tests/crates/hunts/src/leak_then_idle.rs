//! `[MILLISECONDS]`: leaks 47.7 MiB and then idles, as a server does between a load test and Ctrl-C.

use std::hint::black_box;

use crate::{Hunt, pause};

pub fn run(hunt: &Hunt) {
    for request in 0..5000 {
        let reply = black_box(vec![1_u8; 10_000]);
        if !hunt.mended {
            std::mem::forget(reply);
        }
        if request % 3 == 0 {
            pause(1);
        }
    }
    pause(hunt.argument(0, 0));
    hunt.end();
}
