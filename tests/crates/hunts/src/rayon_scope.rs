//! `fill_cache` makes 32 MiB on workers, past its limit. `step` holds 4 MiB at most, which a worker
//! frees. The twin has `all_threads` on both.

use crate::Hunt;

macro_rules! functions {
    ($module:ident $(, $option:ident)?) => {
        mod $module {
            use rayon::prelude::*;

            #[memprof::track_mem(name = "fill_cache", purpose = "cache", max_peak_bytes = "1 MiB", on_limit = "report" $(, $option)?)]
            fn fill_cache() -> Vec<Vec<u8>> {
                (0..8).into_par_iter().map(|_| vec![1_u8; 4 << 20]).collect()
            }

            #[memprof::track_mem(name = "step" $(, $option)?)]
            fn step() {
                for _ in 0..25 {
                    let input = vec![1_u8; 4 << 20];
                    rayon::scope(move |_| drop(input));
                }
            }

            pub fn run() -> Vec<Vec<u8>> {
                step();
                fill_cache()
            }
        }
    };
}

functions!(one_thread);
functions!(every_thread, all_threads);

pub fn run(hunt: &Hunt) {
    let _cache = if hunt.mended { every_thread::run() } else { one_thread::run() };
    hunt.end();
}
