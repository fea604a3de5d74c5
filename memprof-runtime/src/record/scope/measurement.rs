//! Exact figures for one piece of work, on however many threads it runs.
//!
//! A measurement is told of each event under its lock. That is slower than a scope's batches, and exact.

use super::frame::Role;
use super::high_water::HighWater;
use super::{AllThreads, Guard};
use crate::data::limits::DOMAINS;
use crate::data::raw::{DomainId, SiteId};
use crate::record::thread;
use crate::record::{domain, state};
use crate::store::Lock;
use std::sync::{Arc, Weak};

/// How many sites a measurement keeps apart. When it is full, a new one replaces a smaller one.
const SITES: usize = 32;

/// An allocation, a realloc or a free.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    domain: DomainId,
    site: Option<SiteId>,
    is_allocation: bool,
    size: u64,
    old_size: u64,
}

impl Event {
    /// What it means for a call's figures, which are the host's.
    pub(super) fn summary(self) -> Option<HighWater> {
        let mut summary = HighWater::EMPTY;
        summary.add(self.size, self.old_size);
        (self.domain == DomainId::HOST).then_some(summary)
    }

    pub(crate) fn allocation(
        domain: DomainId,
        site: Option<SiteId>,
        size: u64,
        old_size: u64,
    ) -> Self {
        Self {
            domain,
            site,
            is_allocation: true,
            size,
            old_size,
        }
    }

    pub(crate) fn free(domain: DomainId, old_size: u64) -> Self {
        Self {
            domain,
            site: None,
            is_allocation: false,
            size: 0,
            old_size,
        }
    }
}

#[derive(Clone, Copy)]
struct Figures {
    /// The allocations and the summary of each domain.
    domains: [(u64, HighWater); DOMAINS],
    /// Sites with their allocations and bytes. Unused entries have no allocations.
    sites: [(SiteId, u64, u64); SITES],
}

/// Collects the figures of whatever runs inside it.
#[derive(Clone)]
pub struct Measurement(Arc<Lock<Figures>>);

pub(super) struct WeakMeasurement(Weak<Lock<Figures>>);

impl WeakMeasurement {
    pub(super) fn upgrade(&self) -> Option<Measurement> {
        self.0.upgrade().map(Measurement)
    }
}

/// What a measurement has seen.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The host, then every other domain that exists.
    pub domains: Vec<DomainReading>,
    /// Up to 32 of the host's sites with their allocations and bytes, largest first. Empty unless
    /// the mode is `exact`.
    pub sites: Vec<(SiteId, u64, u64)>,
}

/// What a measurement has seen in one domain.
#[derive(Clone, Debug)]
pub struct DomainReading {
    /// The domain's name.
    pub name: String,
    /// Successful allocations, reallocs included.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// The call peak.
    pub peak_bytes: u64,
    /// Allocated minus freed.
    pub net_bytes: i64,
    /// The highest that `net_bytes` has been.
    pub high_bytes: u64,
}

impl Measurement {
    /// `None` unless memprof is recording.
    pub fn new() -> Option<Self> {
        const EMPTY: Figures = Figures {
            domains: [(0, HighWater::EMPTY); DOMAINS],
            sites: [(SiteId(0), 0, 0); SITES],
        };
        state::is_recording().then(|| thread::internal(|| Self(Arc::new(Lock::new(EMPTY)))))
    }

    /// Measures this thread, and wherever a context that is taken inside is entered.
    pub fn enter(&self) -> Guard {
        Guard::open(Role::Measurement(self.clone()))
    }

    /// Measures every thread.
    pub fn enter_process(&self) -> AllThreads {
        AllThreads::for_measurement(self)
    }

    /// The figures so far. The result is memprof's own memory.
    pub fn read(&self) -> Reading {
        let figures = *self.0.lock();
        thread::internal(|| {
            let describe =
                |(name, (allocations, summary)): (String, (u64, HighWater))| DomainReading {
                    name,
                    allocations,
                    allocated_bytes: summary.allocated,
                    peak_bytes: summary.rise as u64,
                    net_bytes: summary.net,
                    high_bytes: summary.high as u64,
                };
            let mut sites: Vec<_> = figures
                .sites
                .into_iter()
                .filter(|&(_, allocations, _)| allocations > 0)
                .collect();
            sites.sort_by_key(|&(.., bytes)| std::cmp::Reverse(bytes));
            Reading {
                domains: domain::names()
                    .into_iter()
                    .zip(figures.domains)
                    .map(describe)
                    .collect(),
                sites,
            }
        })
    }

    pub(super) fn tell(&self, event: Event) {
        let mut figures = self.0.lock();
        let (allocations, summary) = &mut figures.domains[event.domain.index() % DOMAINS];
        *allocations += u64::from(event.is_allocation);
        summary.add(event.size, event.old_size);
        let Some(site) = event.site else { return };
        if let Some(known) = figures
            .sites
            .iter_mut()
            .find(|&&mut (known, allocations, _)| known == site && allocations > 0)
        {
            *known = (site, known.1 + 1, known.2 + event.size);
        } else if let Some(smallest) = figures
            .sites
            .iter_mut()
            .min_by_key(|&&mut (.., bytes)| bytes)
            && smallest.2 <= event.size
        {
            *smallest = (site, 1, event.size);
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn downgrade(&self) -> WeakMeasurement {
        WeakMeasurement(Arc::downgrade(&self.0))
    }
}

impl std::fmt::Debug for Measurement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Measurement")
            .finish_non_exhaustive()
    }
}
