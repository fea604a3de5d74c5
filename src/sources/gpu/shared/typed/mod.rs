//! Buffers of elements, whose operations return errors and never panic.

mod buffer;
mod mapping;
mod pool;
mod storage;
mod view;

pub use buffer::GpuBuffer;
pub use pool::{GpuPool, PooledBuffer};
pub use view::GpuView;

use super::{GpuError, TrackedBuffer, TrackedDevice, TrackedQueue, link, resource, wgpu};
