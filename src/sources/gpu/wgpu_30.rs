//! GPU memory for wgpu 30: who made each buffer and texture, and why it is still there.
//!
//! | You have | Use |
//! |---|---|
//! | code of your own | [`TrackedDevice`], [`TrackedQueue`] and [`GpuBuffer`] |
//! | buffers that are made anew each frame | [`GpuPool`] |
//! | a library that takes a `wgpu::Device` | [`TrackedDevice::to_plain`] |
//! | a window, or a framework that takes an instance or adapter | [`track_instance`] |
//! | a device that something else made and uses | [`watch`] |
//!
//! ```
//! # #[cfg(not(feature = "gpu-examples"))] fn main() {}
//! # #[cfg(feature = "gpu-examples")] fn main() -> Result<(), memprof::wgpu_30::GpuError> {
//! # use wgpu30 as wgpu;
//! use memprof::wgpu_30::{GpuBuffer, TrackedDevice};
//!
//! #[global_allocator]
//! static ALLOC: memprof::Allocator = memprof::Allocator::system();
//!
//! # let (device, queue) = wgpu::Device::noop(&Default::default());
//! let device = TrackedDevice::new(device);
//! let queue = device.track_queue(queue);
//! let vertices = device.create_buffer(&wgpu::BufferDescriptor {
//!     label: Some("vertices"),
//!     size: 4096,
//!     usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST,
//!     mapped_at_creation: false,
//! });
//! queue.write_buffer(&vertices, 0, &[0; 64]);
//! assert_eq!(device.memory().unwrap().live_bytes, 4096);
//!
//! let weights = GpuBuffer::from_slice(&device, "weights", &[1.0f32, 2.0, 3.0], wgpu::BufferUsages::STORAGE)?;
//! assert_eq!(weights.view(1..)?.read(&queue)?, [2.0, 3.0]);
//! # Ok(()) }
//! ```

use wgpu30 as wgpu;

pub use super::track::{GpuError, GpuMemory};
pub use shared::{
    GpuBuffer, GpuPool, GpuView, PooledBuffer, TrackedBuffer, TrackedDevice, TrackedQueue,
    TrackedTexture, track_instance, watch,
};

mod version {
    use std::sync::Arc;

    use super::{shared::handle_extraction::device_handle, wgpu};

    pub(super) const NUMBER: u32 = 30;
    /// Whether wgpu gives out a reference that dies with a resource's memory.
    pub(super) const WITNESSES_MEMORY: bool = false;
    pub(super) type Submission<Index> = Index;
    pub(super) type CoreDevice = dyn wgpu::custom::DeviceInterface;

    pub(super) fn core_device(device: &wgpu::Device) -> Option<Arc<CoreDevice>> {
        match device_handle(device) {
            wgpu::custom::DispatchDevice::Core(core) => Some(core),
            _ => None,
        }
    }
}

/// A reference that dies with the program's last handle.
macro_rules! handle_witness {
    ($dispatch:ident, $handle:expr) => {
        match $handle {
            $dispatch::Core(core) => Witness::Handle(Arc::downgrade(core) as _),
            _ => Witness::None,
        }
    };
}

/// The end of each trait impl in `shared` whose methods differ between versions.
macro_rules! methods_of_this_version {
    (ExtractorSurface) => { never_called! { fn get_current_texture() -> Frame; } };
    (PlainSurface) => { forward! { fn get_current_texture() -> Frame; } };
    (PlainQueue) => { forward! {
        fn write_staging_buffer(buffer: &DispatchBuffer, offset: u64, staging: &DispatchQueueWriteBuffer);
    } };
    ($other:ident) => {};
}

#[path = "shared/mod.rs"]
mod shared;
