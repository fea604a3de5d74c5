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

const WGPU_VERSION: u32 = 30;

macro_rules! only_30 {
    ($($code:tt)*) => { $($code)* };
}
macro_rules! only_31 {
    ($($code:tt)*) => {};
}

#[path = "shared/mod.rs"]
mod shared;

pub use shared::*;
