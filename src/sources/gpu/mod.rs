//! GPU memory: wrappers around wgpu that feed a domain.
//!
//! `track` knows nothing of wgpu and is compiled once. `shared` is the thin layer over wgpu,
//! compiled once for each version. All that differs between versions is in that version's file.

#[macro_use]
mod forward;
mod track;
#[cfg(feature = "wgpu-30")]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;

pub(super) use track::devices::on_event;
