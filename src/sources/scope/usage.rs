//! The figures of one measurement.

use std::fmt;

use memprof_runtime::internal;
use memprof_runtime::scope::{DomainReading, Measurement};

use super::blame::{self, Rank, SiteFigures};

/// What a piece of work allocated. The fields are for the host; see [`domain`](Self::domain) for
/// other memory.
///
/// It displays as the figures and the call sites behind them, which suits an assertion's message:
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// let (_, usage) = memprof::measure(|| "42".parse::<u32>());
/// assert_eq!(usage.allocations, 0, "{usage}");
/// # }
/// ```
#[derive(Clone)]
pub struct Usage {
    /// Successful calls of `alloc`, `alloc_zeroed` and `realloc`.
    pub allocations: u64,
    /// The sum of their sizes. A realloc counts its full new size.
    pub allocated_bytes: u64,
    /// The largest rise of allocated minus freed bytes from any earlier low point.
    pub peak_bytes: u64,
    /// By how much live bytes changed. Negative if the work freed more than it allocated.
    pub net_bytes: i64,
    domains: Vec<(String, DomainUsage)>,
    sites: Vec<SiteFigures>,
}

/// What a piece of work allocated in one domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DomainUsage {
    /// Allocations, such as buffers and textures created.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// The largest rise of allocated minus freed bytes from any earlier low point.
    pub peak_bytes: u64,
    /// By how much live bytes changed. Negative if the work freed more than it allocated.
    pub net_bytes: i64,
}

impl Usage {
    /// The figures of a domain, such as `gpu:0` or `host`. `None` if the program had no domain of
    /// that name when the work ended, so that a misspelt name cannot pass a test on zeros.
    #[must_use]
    pub fn domain(&self, name: &str) -> Option<DomainUsage> {
        self.domains
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, usage)| usage)
    }

    /// Lines that name the call sites.
    pub(super) fn blame(&self, rank: Rank) -> String {
        let host = self.domains[0].1;
        blame::sites(&self.sites, (host.allocations, host.allocated_bytes), rank)
    }

    pub(super) fn read(measurement: &Measurement) -> Self {
        // An enclosing measurement must not see this one's bookkeeping.
        internal(|| {
            let reading = measurement.read();
            let domains: Vec<_> = reading.domains.into_iter().map(named_usage).collect();
            let DomainUsage {
                allocations,
                allocated_bytes,
                peak_bytes,
                net_bytes,
            } = domains[0].1;
            let sites = reading.sites;
            Self {
                allocations,
                allocated_bytes,
                peak_bytes,
                net_bytes,
                domains,
                sites,
            }
        })
    }
}

fn named_usage(reading: DomainReading) -> (String, DomainUsage) {
    let DomainReading {
        name,
        allocations,
        allocated_bytes,
        peak_bytes,
        net_bytes,
        ..
    } = reading;
    (
        name,
        DomainUsage {
            allocations,
            allocated_bytes,
            peak_bytes,
            net_bytes,
        },
    )
}

impl fmt::Debug for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut usage = f.debug_struct("Usage");
        for (name, figures) in &self.domains {
            usage.field(name, figures);
        }
        usage.finish()
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = |usage: &DomainUsage| {
            let allocations = blame::allocations(usage.allocations);
            let (allocated, peak) = (usage.allocated_bytes, usage.peak_bytes);
            let (allocated, peak) = (blame::bytes(allocated), blame::bytes(peak));
            format!("{allocations}, {allocated} allocated, peak {peak}")
        };
        let text = internal(|| {
            let mut text = figures(&self.domains[0].1);
            for (name, usage) in self.domains[1..]
                .iter()
                .filter(|(_, used)| used.allocations > 0)
            {
                text += &format!("; {}: {}", name.escape_debug(), figures(usage));
            }
            if self.allocations > 0 {
                text += &self.blame(Rank::Bytes);
            }
            text
        });
        f.write_str(&text)
    }
}
