//! The bookkeeping for GPU resources, for any version of wgpu.

pub(crate) mod devices;
mod error;
mod exit;
mod families;
pub(crate) mod label;
pub(crate) mod layout;
mod limits;
mod makers;
mod memory;
mod readings;
mod registry;
pub(crate) mod resource;
mod sweeper;
mod tracker;
pub(crate) mod traffic;

pub use error::GpuError;
pub use memory::GpuMemory;
pub(crate) use registry::{Arrival, Parting};
pub(crate) use sweeper::Probe;
pub(crate) use tracker::{NewDevice, Tracker};
