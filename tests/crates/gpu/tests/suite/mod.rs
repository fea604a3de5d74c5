//! Tests that run on each version of wgpu. Each has a device, and so a domain, of its own.

mod agreement;
mod cases;
mod failures;
mod findings;
mod labels;
mod other_code;
mod pool;
pub mod rig;
mod states;
mod textures;
mod transfers;
mod typed;
