//! The layer over wgpu, compiled once for each version.

mod copies;
mod device;
pub(super) mod handle_extraction;
mod handles;
mod link;
mod plain;
mod probe;
mod queue;
mod raw;
mod resource;
mod texture_size;
mod typed;

use super::{GpuError, GpuMemory, version, wgpu};

pub use device::{TrackedDevice, watch};
pub use handles::{TrackedBuffer, TrackedTexture};
pub use plain::track_instance;
pub use queue::TrackedQueue;
pub use typed::{GpuBuffer, GpuPool, GpuView, PooledBuffer};
