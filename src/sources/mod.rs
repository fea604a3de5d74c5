//! What feeds the runtime: the allocator, C's `malloc`, scopes, managed memory and the GPU.

pub(crate) mod allocator;
#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
pub(crate) mod gpu;
mod malloc;
pub mod manage;
pub(crate) mod scope;

/// The sources that take part in a run. A new one adds its callback here.
const ALL: &[crate::process::source::Source] = &[
    #[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
    gpu::on_event,
    manage::on_event,
];
