//! Takes sweeps and readings of a device, and keeps their cost down.

use std::any::Any;

use memprof_runtime::raw::{DomainId, Gauge};
use memprof_runtime::{domain, now_ns};

use super::exit::Visit;
use super::layout::{self, Report};
use super::memory::GpuMemory;
use super::readings::Readings;
use super::registry::Registry;
use crate::profile::gpu::{Amount, Driver, Reading};

/// Up to this many allocations, a sweep costs about as much as making a buffer, and is not paced.
const FEW: usize = 64;

/// Asks wgpu about a device, without keeping the device alive.
pub(crate) trait Probe: Send + Sync {
    /// Keeps the device alive until the result drops. `None` if it is gone.
    fn hold(&self) -> Option<Box<dyn Any>>;
    fn report(&self) -> Option<Report>;
    fn driver(&self) -> Result<Driver, &'static str>;
}

/// Why a sweep is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Occasion {
    /// A snapshot, or the program asks. Never put off.
    Asked,
    /// Memory is at a new high and about to fall. Each high is an eighth over the last.
    High,
    /// Memory is at a new peak, or a creation would set one unless something was released unnoticed.
    Peak,
    /// The next point of the timeline.
    Tick,
}

#[derive(Default)]
pub(super) struct Sweeper {
    pub(super) readings: Readings,
    pub(super) most_staging: Amount,
    pub(super) device_dropped: bool,
    last_end_ns: u64,
    last_cost_ns: u64,
    last_allocations: usize,
}

impl Sweeper {
    /// Paces sweeps to a hundredth of the time for the timeline, and a twentieth for the peak.
    pub(super) fn allows(&self, occasion: Occasion, entries: usize, now: u64) -> bool {
        let rested =
            |factor: u64| now.saturating_sub(self.last_end_ns) >= factor * self.last_cost_ns;
        match occasion {
            Occasion::Asked | Occasion::High => true,
            Occasion::Peak => entries.max(self.last_allocations) <= FEW || rested(20),
            Occasion::Tick => rested(100),
        }
    }

    pub(super) fn sweep(
        &mut self,
        registry: &mut Registry,
        probe: Option<&dyn Probe>,
        domain: DomainId,
        occasion: Occasion,
    ) -> GpuMemory {
        let start = now_ns();
        let report = probe.and_then(Probe::report);
        registry.sweep(report.as_ref(), start);
        self.device_dropped = probe.is_none();
        self.last_allocations = report.as_ref().map_or(0, |report| report.allocations.len());

        let staging = report.as_ref().and_then(Report::staging);
        if let Some(staging) = staging.filter(|staging| staging.bytes > self.most_staging.bytes) {
            self.most_staging = staging;
        }
        let mut memory = GpuMemory {
            live_bytes: registry.states().live.bytes,
            retained_bytes: registry.states().retained.bytes,
            allocated_bytes: report.as_ref().map(Report::allocated_bytes),
            reserved_bytes: report.as_ref().map(Report::reserved_bytes),
            staging_bytes: staging.map(|staging| staging.bytes),
            ..GpuMemory::default()
        };
        let used = memory.allocated_bytes.unwrap_or(registry.requested_bytes());
        if occasion != Occasion::Peak || self.readings.is_beaten_by(used) {
            if let Some(probe) = probe {
                let reading = read(registry, probe, report.as_ref(), start);
                let driver = reading.driver.as_ref().ok();
                memory.driver_usage_bytes = driver.map(|driver| driver.usage_bytes);
                memory.driver_budget_bytes = driver.map(|driver| driver.budget_bytes);
                self.readings.keep(reading);
            }
            set_gauges(domain, &memory);
        }

        self.last_end_ns = now_ns();
        self.last_cost_ns = self.last_end_ns.saturating_sub(start);
        registry.sweeps.spent_ns += self.last_cost_ns;
        memory
    }
}

fn read(registry: &Registry, probe: &dyn Probe, report: Option<&Report>, time_ns: u64) -> Reading {
    let layout = report.map(|report| layout::describe(report, &registry.claims(report)));
    let driver = match Visit::begin() {
        Some(_visit) => probe.driver(),
        None => Err("the driver is not asked while the process exits"),
    };
    Reading {
        time_ns,
        requested_bytes: registry.requested_bytes(),
        retained_bytes: registry.states().retained.bytes,
        layout: layout.ok_or_else(|| "wgpu has no allocator report on this backend".into()),
        driver: driver.map_err(str::to_owned),
    }
}

fn set_gauges(domain: DomainId, memory: &GpuMemory) {
    for (gauge, value) in [
        (Gauge::Allocated, memory.allocated_bytes),
        (Gauge::Reserved, memory.reserved_bytes),
        (Gauge::Staging, memory.staging_bytes),
        (Gauge::DriverUsage, memory.driver_usage_bytes),
        (Gauge::DriverBudget, memory.driver_budget_bytes),
        (Gauge::Retained, Some(memory.retained_bytes)),
    ] {
        domain::set_gauge(domain, gauge, value);
    }
}
