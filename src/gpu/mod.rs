//! Wrappers around wgpu that feed a domain.

use memprof_runtime::raw::Snapshot;

use crate::profile::gpu::Gpu;

pub(crate) fn before_snapshot() {}
pub(crate) fn tick() {}
pub(crate) fn on_out_of_memory(_write_profile: fn(&str)) {}
pub(crate) fn describe(_recording: &mut Snapshot) -> Gpu {
    Gpu::default()
}

#[cfg(feature = "wgpu-30")]
pub mod wgpu_30 {
    //! Tracking for wgpu 30.
}
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31 {
    //! Tracking for wgpu 31.
}
