//! Buffers of elements, whose operations return errors and never panic.

mod buffer;
mod mapping;
mod storage;
mod view;

pub use buffer::GpuBuffer;
pub use view::GpuView;

use super::{GpuError, TrackedBuffer, TrackedDevice, TrackedQueue, link, resource, wgpu};
