//! Picks blocks at random, in proportion to their size, and says what each stands for.
//!
//! Every byte has the same chance, so a block of size s is picked with probability
//! p = 1 − e^(−s/R), where R is the mean distance. Counting it as 1/p blocks makes sums unbiased.

use crate::record::state;
use crate::store::random::Random;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The mean distance between samples, unless it is set.
pub const DEFAULT_SAMPLE_BYTES: u64 = 512 << 10;
/// The largest mean distance.
pub const MAX_SAMPLE_BYTES: u64 = 1 << 30;

/// Other threads can allocate while the first one reads the settings. Until then every block is
/// picked, since samples that are further apart than the profile says would pass its stated error.
static SAMPLE_BYTES: AtomicU64 = AtomicU64::new(1);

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

    const RUNS: u64 = 400;
    const MEAN: u64 = 4096;

    /// Checks the mean of the runs' errors against zero, and their spread against its bound.
    fn check_figure(sizes: &[u64], counts: fn(usize) -> bool, in_bytes: bool) {
        let counted = || {
            (0..sizes.len())
                .filter(|&at| counts(at))
                .map(|at| sizes[at] as f64)
        };
        let (truth, variance): (f64, f64) = if in_bytes {
            (counted().sum(), counted().sum::<f64>() * MEAN as f64)
        } else {
            (
                counted().count() as f64,
                counted().map(|size| MEAN as f64 / size).sum(),
            )
        };
        let error = |seed| {
            let mut random = Random(seed);
            let mut sampler = Sampler::with_mean(Some(MEAN), &mut random);
            let picked = sizes.iter().enumerate().filter_map(|(at, &size)| {
                let (blocks, bytes) = sampler.pick(size, &mut random).filter(|_| counts(at))?;
                Some(if in_bytes { bytes } else { blocks.into() })
            });
            picked.sum::<u64>() as f64 - truth
        };
        let errors: Vec<_> = (0..RUNS).map(error).collect();
        let bias = errors.iter().sum::<f64>() / RUNS as f64;
        let spread = (errors.iter().map(|error| error * error).sum::<f64>() / RUNS as f64).sqrt();
        assert!(
            bias.abs() <= 3.5 * spread / (RUNS as f64).sqrt(),
            "a bias of {bias}"
        );
        assert!(spread <= 1.1 * variance.sqrt(), "a spread of {spread}");
    }

    /// Blocks and bytes, of all that is allocated and of every third block, which stays live.
    fn check(sizes: &[u64]) {
        for in_bytes in [false, true] {
            check_figure(sizes, |_| true, in_bytes);
            check_figure(sizes, |at| at % 3 == 0, in_bytes);
        }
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
