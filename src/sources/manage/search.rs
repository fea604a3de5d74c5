//! Picks the batch sizes to try, so that few are tried and those seldom pass the budget.

/// A try is at most this many times as large as the largest that fitted.
const LARGEST_STEP: usize = 4;
const MOST_TRIES: usize = 24;

/// A size that was tried, and its peak in each domain that has a budget.
pub(super) struct Try {
    pub(super) size: usize,
    pub(super) peaks: Vec<u64>,
}

impl Try {
    pub(super) fn fits(&self, allowed: &[u64]) -> bool {
        self.peaks
            .iter()
            .zip(allowed)
            .all(|(peak, allowed)| peak <= allowed)
    }
}

/// The next size to try, up to `most`. `None` once the largest that fitted is the answer.
pub(super) fn next(tries: &[Try], allowed: &[u64], most: usize) -> Option<usize> {
    if tries.is_empty() {
        return Some(1);
    }
    let fitted: Vec<_> = tries.iter().filter(|it| it.fits(allowed)).collect();
    let best = fitted.last().filter(|_| tries.len() < MOST_TRIES)?.size;
    let failed = tries
        .iter()
        .filter(|it| !it.fits(allowed))
        .map(|it| it.size)
        .min();
    let ceiling = match (failed, fitted.len()) {
        // The curve has misled once, so what is left is halved.
        (Some(failed), _) => best + (failed - best) / 2,
        (None, ..3) => best + 1,
        (None, _) => best.saturating_mul(LARGEST_STEP),
    };
    let should_fit = |size| {
        let mut domains = allowed.iter().enumerate();
        domains.all(|(domain, &allowed)| predict(&fitted, domain, size) <= allowed as f64)
    };
    let (mut low, mut high) = (best, ceiling.min(most));
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if should_fit(middle) {
            (middle, high)
        } else {
            (low, middle - 1)
        };
    }
    (low > best).then_some(low)
}

/// Carries on the parabola through the last three peaks. It never falls or bends down.
fn predict(fitted: &[&Try], domain: usize, size: usize) -> f64 {
    let point = |back: usize| {
        let it = fitted.get(fitted.len().checked_sub(back)?)?;
        Some((it.size as f64, it.peaks[domain] as f64))
    };
    let slope = |(x0, y0): (f64, f64), (x1, y1): (f64, f64)| ((y1 - y0) / (x1 - x0)).max(0.0);
    let (Some(last), size) = (point(1), size as f64) else {
        return 0.0;
    };
    let Some(before) = point(2) else {
        return last.1;
    };
    let bend = point(3).map_or(0.0, |first| {
        (slope(before, last) - slope(first, before)) / (last.0 - first.0)
    });
    last.1 + (size - last.0) * (slope(before, last) + bend.max(0.0) * (size - before.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer, the number of tries, and the highest peak of any.
    fn search(allowed: u64, peak: impl Fn(u64) -> u64) -> (u64, usize, u64) {
        let mut tries = Vec::new();
        while let Some(size) = next(&tries, &[allowed], 1 << 20) {
            tries.push(Try {
                size,
                peaks: vec![peak(size as u64)],
            });
        }
        let best = tries.iter().rfind(|it| it.fits(&[allowed])).unwrap().size;
        (
            best as u64,
            tries.len(),
            tries.iter().map(|it| it.peaks[0]).max().unwrap(),
        )
    }

    #[test]
    fn a_line_or_a_parabola_gives_the_largest_size_without_passing_the_budget() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let (fixed, linear) = (random.u64(..1 << 20), random.u64(1..1 << 16));
            let square = random.u64(..64) * random.u64(..2);
            let peak = |size: u64| fixed + size * (linear + square * size);
            let largest = random.u64(3..5000);
            let allowed = random.u64(peak(largest) + 1..peak(largest + 1).max(peak(largest) + 2));
            let (size, tries, highest) = search(allowed, peak);
            assert!(size >= largest && peak(size) <= allowed && highest <= allowed);
            assert!(tries <= 10, "{tries}");
        }
    }

    #[test]
    fn steps_give_a_size_that_fits_and_is_at_least_half_the_largest() {
        for largest_step in [8, 64, 1024] {
            let peak = |size: u64| size.next_power_of_two() * 1000;
            let (size, ..) = search(largest_step * 1500, peak);
            assert!((largest_step / 2..=largest_step).contains(&size), "{size}");
        }
    }

    #[test]
    fn a_peak_that_does_not_grow_ends_at_the_largest_size_allowed() {
        assert_eq!(search(100, |_| 100).0, 1 << 20);
    }
}
