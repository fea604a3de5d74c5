//! Picks blocks at random, in proportion to their size, and says what each stands for.
//!
//! Every byte has the same chance, so a block of size s is picked with probability
//! p = 1 − e^(−s/R), where R is the mean distance. Counting it as 1/p blocks makes sums unbiased.

use crate::random::Random;
use crate::state;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The mean distance between samples, unless it is set.
pub const DEFAULT_SAMPLE_BYTES: u64 = 512 << 10;
/// The largest mean distance.
pub const MAX_SAMPLE_BYTES: u64 = 1 << 30;

static SAMPLE_BYTES: AtomicU64 = AtomicU64::new(DEFAULT_SAMPLE_BYTES);

/// Sets the mean distance between samples. To be called as recording starts.
pub fn set_sample_bytes(bytes: u64) {
    SAMPLE_BYTES.store(bytes.clamp(1, MAX_SAMPLE_BYTES), Relaxed);
}

pub(crate) fn sample_bytes() -> Option<u64> {
    state::is_sampling().then(|| SAMPLE_BYTES.load(Relaxed))
}

pub(crate) struct Sampler {
    /// The bytes that pass before the next sampled one.
    pub(crate) bytes_left: u64,
    /// The mean that `bytes_left` was drawn with.
    mean: Option<u64>,
}

impl Sampler {
    pub(crate) fn new(random: &mut Random) -> Self {
        Self::with_mean(sample_bytes(), random)
    }

    fn with_mean(mean: Option<u64>, random: &mut Random) -> Self {
        let draw = |mean| (-(1.0 - random.fraction()).ln() * mean as f64) as u64;
        Self {
            bytes_left: mean.map_or(u64::MAX, draw),
            mean,
        }
    }

    /// If a block of `size` is picked, the blocks and bytes that it stands for.
    pub(crate) fn pick(&mut self, size: u64, random: &mut Random) -> Option<(u32, u64)> {
        if let Some(left) = self.bytes_left.checked_sub(size) {
            self.bytes_left = left;
            return None;
        }
        let mean = self.mean;
        *self = Self::with_mean(sample_bytes().or(mean), random);
        let weight = -1.0 / (-(size as f64) / mean? as f64).exp_m1();
        // Rounding at random keeps whole numbers unbiased.
        let blocks = (weight + random.fraction()) as u32;
        let extra_bytes = (size as f64 * (weight - 1.0) + random.fraction()) as u64;
        Some((blocks, size + extra_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the mean of 400 runs against the truth, and their spread against the stated error.
    fn check(sizes: &[u64]) {
        const RUNS: u64 = 400;
        const MEAN: u64 = 4096;
        let (bytes, blocks) = (sizes.iter().sum::<u64>() as f64, sizes.len() as f64);
        let (mut byte_errors, mut block_errors) = (Vec::new(), Vec::new());
        for seed in 0..RUNS {
            let mut random = Random(seed);
            let mut sampler = Sampler::with_mean(Some(MEAN), &mut random);
            let picked = sizes
                .iter()
                .filter_map(|&size| sampler.pick(size, &mut random));
            let estimate = picked.fold((0.0, 0.0), |sum, (blocks, bytes)| {
                (sum.0 + f64::from(blocks), sum.1 + bytes as f64)
            });
            block_errors.push(estimate.0 - blocks);
            byte_errors.push(estimate.1 - bytes);
        }
        let spread = |errors: &[f64]| {
            (errors.iter().map(|error| error * error).sum::<f64>() / RUNS as f64).sqrt()
        };
        for errors in [&byte_errors, &block_errors] {
            let bias = errors.iter().sum::<f64>() / RUNS as f64;
            assert!(
                bias.abs() <= 3.5 * spread(errors) / (RUNS as f64).sqrt(),
                "a bias of {bias}"
            );
        }
        assert!(spread(&byte_errors) <= 1.1 * (bytes * MEAN as f64).sqrt());
    }

    #[test]
    fn estimates_are_unbiased_and_within_their_error() {
        let mut random = fastrand::Rng::with_seed(1);
        check(&[1; 50_000]);
        check(&[4096; 200]);
        check(&[1 << 20; 20]);
        check(&(0..5000).map(|_| 1 << random.u32(..15)).collect::<Vec<_>>());
    }
}
