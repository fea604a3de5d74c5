//! Devices to test on, and the report as its reader sees it.

use serde_json::Value;

use crate::tracked::{GpuMemory, TrackedBuffer, TrackedDevice, TrackedQueue};
use crate::wgpu::{self, BufferUsages};

pub const MIB: u64 = 1 << 20;

pub struct Rig {
    pub device: TrackedDevice,
    pub queue: TrackedQueue,
}

pub fn instance(flags: wgpu::InstanceFlags) -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    })
}

/// The test is reported as skipped where there is no adapter.
pub fn open(
    instance: &wgpu::Instance,
    features: wgpu::Features,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = pollster::block_on(instance.request_adapter(&options)).ok();
    let Some(adapter) = adapter.filter(|adapter| adapter.features().contains(features)) else {
        test_support::skip("there is no Vulkan adapter, such as lavapipe");
        return None;
    };
    let descriptor = wgpu::DeviceDescriptor {
        required_features: features,
        ..Default::default()
    };
    Some(pollster::block_on(adapter.request_device(&descriptor)).unwrap())
}

pub fn plain_vulkan() -> Option<(wgpu::Device, wgpu::Queue)> {
    open(
        &instance(wgpu::InstanceFlags::empty()),
        wgpu::Features::empty(),
    )
}

impl Rig {
    pub fn new((device, queue): (wgpu::Device, wgpu::Queue)) -> Self {
        let device = TrackedDevice::new(device);
        let queue = device.track_queue(queue);
        Self { device, queue }
    }

    pub fn vulkan() -> Option<Self> {
        plain_vulkan().map(Self::new)
    }

    pub fn noop() -> Self {
        Self::new(wgpu::Device::noop(&Default::default()))
    }

    pub fn buffer(&self, label: &str, size: u64) -> TrackedBuffer {
        self.device.create_buffer(&storage(label, size))
    }

    pub fn bind(&self, buffer: &wgpu::Buffer) -> wgpu::BindGroup {
        let layout = self
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &[wgpu::BindGroupLayoutEntry {
                    binding: 0,
                    visibility: wgpu::ShaderStages::COMPUTE,
                    ty: wgpu::BindingType::Buffer {
                        ty: wgpu::BufferBindingType::Storage { read_only: true },
                        has_dynamic_offset: false,
                        min_binding_size: None,
                    },
                    count: None,
                }],
            });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: buffer.as_entire_binding(),
            }],
        })
    }

    /// Submits and waits.
    pub fn finish(&self) {
        self.queue.submit([]);
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
    }

    pub fn memory(&self) -> GpuMemory {
        self.device.memory().unwrap()
    }

    pub fn live_and_retained(&self) -> (u64, u64) {
        let memory = self.memory();
        (memory.live_bytes, memory.retained_bytes)
    }

    pub fn report(&self) -> Report {
        Report::of(self.device.domain().unwrap())
    }
}

pub fn storage(label: &str, size: u64) -> wgpu::BufferDescriptor<'_> {
    wgpu::BufferDescriptor {
        label: Some(label),
        size,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }
}

/// A 2D RGBA texture of `side * side * 4` bytes.
pub fn square(label: &str, side: u32) -> wgpu::TextureDescriptor<'_> {
    let size = wgpu::Extent3d {
        width: side,
        height: side,
        depth_or_array_layers: 1,
    };
    let usage = wgpu::TextureUsages::TEXTURE_BINDING
        | wgpu::TextureUsages::COPY_DST
        | wgpu::TextureUsages::COPY_SRC;
    crate::texture_descriptor(label, size, usage)
}

/// One domain's parts of a snapshot's JSON report.
pub struct Report {
    pub profile: memprof::Profile,
    pub totals: Value,
    pub gpu: Value,
    pub findings: Vec<Value>,
}

impl Report {
    pub fn of(domain: &str) -> Self {
        Self::from_profile(memprof::snapshot(), |gpu| gpu["domain"] == domain)
    }

    pub fn from_profile(profile: memprof::Profile, pick: impl Fn(&Value) -> bool) -> Self {
        let json: Value = serde_json::from_str(&profile.report_json().unwrap()).unwrap();
        let gpu = rows(&json["gpu"]["devices"])
            .iter()
            .find(|gpu| pick(gpu))
            .expect("the device")
            .clone();
        let findings = rows(&json["findings"])
            .iter()
            .filter(|it| it["domain"] == gpu["domain"]);
        Self {
            profile,
            totals: find(&json["domains"], "name", gpu["domain"].as_str().unwrap()).clone(),
            findings: findings.cloned().collect(),
            gpu,
        }
    }

    pub fn resource(&self, label: &str) -> &Value {
        find(&self.gpu["resources"], "label", label)
    }

    /// The row of a label that belongs to no tracked resource, in the latest reading.
    pub fn other(&self, label: &str) -> Option<&Value> {
        let others = rows(&self.gpu["latest"]["others"]);
        Some(&others.iter().find(|row| row["label"] == label)?["amount"])
    }
}

pub fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("no list: {list}"))
}

pub fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = rows(list).iter().find(|row| row[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value:?} in {list:#}"))
}

pub fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("no number: {value}"))
}

/// The function that a row's site is in.
pub fn function(row: &Value) -> &str {
    row["site"]["function"]
        .as_str()
        .unwrap_or_else(|| panic!("no site: {row:#}"))
}
