//! GPU memory: wrappers around wgpu that feed a domain, and the hooks that the process calls.
//!
//! `track` knows nothing of wgpu and is compiled once. `shared` is the thin layer over wgpu,
//! compiled once under `wgpu_30` and once under `wgpu_31`. What differs between the versions stands
//! in `only_30!` and `only_31!`.

#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
#[macro_use]
mod forward;
#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
mod track;
#[cfg(feature = "wgpu-30")]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;

#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
pub(crate) use track::devices::{before_snapshot, describe, on_out_of_memory, tick};
#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
pub(crate) use without_wgpu::*;

#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
mod without_wgpu {
    use crate::profile::gpu::Gpu;

    pub(crate) fn before_snapshot() {}
    pub(crate) fn tick() {}
    pub(crate) fn on_out_of_memory(_write_profile: fn(&str)) {}
    pub(crate) fn describe(_recording: &mut memprof_runtime::raw::Snapshot) -> Gpu {
        Gpu::default()
    }
}
