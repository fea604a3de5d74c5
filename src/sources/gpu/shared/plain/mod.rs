//! Plain wgpu objects that record: custom backends that forward to the real ones.
//!
//! Only instances, adapters, surfaces, devices and queues are wrapped. Everything that a device
//! makes is the real backend's own object, so nothing else pays for tracking or loses `as_hal`.

mod device;
mod instance;
mod queue;
mod surface;

pub(super) use device::{device, link_of};
pub use instance::track_instance;
pub(super) use queue::counts_itself;

use super::wgpu;
