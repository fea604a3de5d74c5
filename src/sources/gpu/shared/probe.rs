//! Introduces a wgpu device to the tracker, which may then ask about it while it lives.

use std::any::Any;
use std::sync::{Arc, Weak};

use memprof_runtime::internal;

use super::raw::DriverQuery;
use super::version::{self, CoreDevice, core_device};
use super::{resource, wgpu};
use crate::profile::gpu::{Adapter, Driver, Evidence};
use crate::sources::gpu::track::devices::{self, Purpose};
use crate::sources::gpu::track::layout::{Allocation, Report};
use crate::sources::gpu::track::{NewDevice, Probe, Tracker};

/// What tells one real device from another. wgpu 30's `==` confuses those of two instances.
pub(super) fn address(device: &wgpu::Device) -> Option<usize> {
    internal(|| core_device(device).map(|core| Arc::as_ptr(&core).addr()))
}

/// The tracker of a device, and its backend. That is absent for somebody's custom backend.
pub(super) fn introduce(
    device: &wgpu::Device,
    purpose: Purpose,
) -> Option<(&'static Tracker, Option<wgpu::Backend>)> {
    let (core, info) = internal(|| (core_device(device), device.adapter_info()));
    let backend = core.as_ref().map(|_| info.backend);
    let tracker = devices::tracker(address(device), purpose, || NewDevice {
        evidence: match backend {
            Some(_) if version::WITNESSES_MEMORY => Evidence::References,
            None | Some(wgpu::Backend::Noop) => Evidence::None,
            Some(_) => Evidence::Counters,
        },
        adapter: Adapter {
            backend: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info)
                .trim()
                .to_owned(),
            integrated: info.device_type == wgpu::DeviceType::IntegratedGpu,
            name: info.name,
            wgpu: version::NUMBER,
        },
        probe: Box::new(DeviceProbe {
            core: core.as_ref().map(Arc::downgrade),
            driver: DriverQuery::new(device),
        }),
        name_usage: resource::name_usage,
    })?;
    Some((tracker, backend))
}

struct DeviceProbe {
    core: Option<Weak<CoreDevice>>,
    driver: Result<DriverQuery, &'static str>,
}

impl DeviceProbe {
    fn device(&self) -> Option<Arc<CoreDevice>> {
        self.core.as_ref()?.upgrade()
    }
}

impl Probe for DeviceProbe {
    fn hold(&self) -> Option<Box<dyn Any>> {
        match &self.core {
            Some(core) => Some(Box::new(core.upgrade()?)),
            None => Some(Box::new(())),
        }
    }

    fn report(&self) -> Option<Report> {
        // wgpu has a buffer of its own on every device. So a report without blocks means that the
        // allocator is not in use, as with DX12 on Intel's Iris Xe.
        let report = self.device()?.generate_allocator_report();
        let report = report.filter(|report| !report.blocks.is_empty())?;
        let allocations = report.allocations.into_iter().map(|allocation| Allocation {
            name: allocation.name,
            offset: allocation.offset,
            bytes: allocation.size,
        });
        let blocks = report.blocks.into_iter();
        Some(Report {
            allocations: allocations.collect(),
            blocks: blocks
                .map(|block| (block.size, block.allocations))
                .collect(),
        })
    }

    fn driver(&self) -> Result<Driver, &'static str> {
        let query = self.driver?;
        let _device = self.device().ok_or("the device is gone")?;
        // SAFETY: `_device` keeps the device alive.
        Ok(unsafe { query.read() })
    }
}
