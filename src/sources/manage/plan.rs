//! Finds the largest batch that fits a budget, by measuring.

use memprof_runtime::scope::Measurement;
use memprof_runtime::{internal, totals};

use super::Error;
use super::search::{self, Try};
use crate::process::source::{self, Event};
use crate::sources::scope::try_probe;

/// Finds the largest batch size whose real peak fits a budget, on the host, a GPU or any domain.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() -> Result<(), memprof::manage::Error> {
/// let plan = memprof::manage::Planner::new("host", 10_000_000)
///     .plan(4096, |size| drop(std::hint::black_box(vec![0.0_f32; size * 10_000])))?;
/// assert_eq!(plan.size(), 225);
/// assert_eq!(plan.peak_bytes("host"), Some(9_000_000));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Planner {
    budgets: Vec<(String, u64)>,
    margin: f64,
}

/// What a [`Planner`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    size: usize,
    peaks: Vec<(String, u64)>,
}

impl Plan {
    /// The batch size. It was run, and it fitted.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What that run needed, in a domain that had a budget.
    pub fn peak_bytes(&self, domain: &str) -> Option<u64> {
        Some(self.peaks.iter().find(|(name, _)| name == domain)?.1)
    }
}

impl Planner {
    /// With a budget for one domain, such as `host` or `gpu:0`. It covers what the work adds to
    /// what is live when planning begins.
    pub fn new(domain: impl Into<String>, budget_bytes: u64) -> Self {
        Self {
            budgets: vec![(domain.into(), budget_bytes)],
            margin: 0.1,
        }
    }

    /// Adds a budget for another domain.
    pub fn and(mut self, domain: impl Into<String>, budget_bytes: u64) -> Self {
        self.budgets.push((domain.into(), budget_bytes));
        self
    }

    /// The share of each budget that is kept free, from 0 up to 1. Without this it is 0.1.
    pub fn margin(mut self, share: f64) -> Self {
        self.margin = share;
        self
    }

    /// Runs `batch` at rising sizes up to `max_size`, and returns the largest that fitted.
    ///
    /// Every thread of the process is measured. What one run leaves behind, such as a cache or a
    /// pool's buffers, counts against the later ones. Sizes 1 and 2 are tried blind. After them a
    /// size is tried only if the peaks so far say that it fits, so it takes a peak that jumps or
    /// rises faster than the square of the size to pass the budget.
    pub fn plan(&self, max_size: usize, mut batch: impl FnMut(usize)) -> Result<Plan, Error> {
        if !(0.0..1.0).contains(&self.margin) {
            return Err(cannot(format!(
                "the margin is {}, and must be from 0 up to 1, such as 0.1",
                self.margin
            )));
        } else if max_size == 0 {
            return Err(cannot("the largest size allowed is 0"));
        }
        let less_margin = |&(_, bytes): &(String, u64)| {
            bytes.saturating_sub((bytes as f64 * self.margin).round() as u64)
        };
        let allowed: Vec<_> = internal(|| self.budgets.iter().map(less_margin).collect());
        let mut left_behind = internal(|| vec![0; allowed.len()]);
        let mut tries = Vec::new();
        while let Some(size) = internal(|| search::next(&tries, &allowed, max_size)) {
            let measurement = try_probe().map_err(cannot)?;
            let measuring = measurement.enter_process();
            batch(size);
            // Finds the releases that no drop could confirm.
            internal(|| source::notify(Event::BeforeSnapshot));
            drop(measuring);
            let peaks = internal(|| self.peaks(&measurement, &mut left_behind))?;
            internal(|| tries.push(Try { size, peaks }));
        }
        let names = self.budgets.iter().map(|(name, _)| name.clone());
        if let Some(Try { size, peaks }) = tries.iter().rfind(|it| it.fits(&allowed)) {
            return Ok(Plan {
                size: *size,
                peaks: names.zip(peaks.iter().copied()).collect(),
            });
        }
        let needs = names.zip(&tries[0].peaks).zip(allowed);
        let worst = needs.max_by_key(|&((_, bytes), allowed)| bytes.saturating_sub(allowed));
        let ((domain, &bytes), allowed_bytes) = worst.expect("there is a budget");
        Err(Error::NothingFits {
            domain: Some(domain),
            bytes,
            allowed_bytes,
        })
    }

    /// What a run needed in each domain, with what the earlier ones left.
    fn peaks(&self, measurement: &Measurement, left_behind: &mut [i64]) -> Result<Vec<u64>, Error> {
        let domains = measurement.read().domains;
        let peak = |((name, _), left): (&(String, u64), &mut i64)| {
            let Some(domain) = domains.iter().find(|it| it.name == *name) else {
                let known: Vec<_> = domains.iter().map(|it| &it.name).collect();
                return Err(cannot(format!(
                    "there is no domain {name:?}; there are {known:?}"
                )));
            };
            if totals().any(|it| it.name == name && it.live_bytes.is_none()) {
                return Err(cannot(format!(
                    "the frees of {name:?} cannot be seen, so it has no peak"
                )));
            }
            let peak = domain
                .peak_bytes
                .max(domain.high_bytes.saturating_add_signed(*left));
            *left = left.saturating_add(domain.net_bytes);
            Ok(peak)
        };
        self.budgets.iter().zip(left_behind).map(peak).collect()
    }
}

fn cannot(why: impl Into<String>) -> Error {
    Error::CannotPlan(why.into())
}
