//! GPU memory for wgpu 31: who made each buffer and texture, and why it is still there.
//!
//! | You have | Use |
//! |---|---|
//! | code of your own | [`TrackedDevice`], [`TrackedQueue`] and [`GpuBuffer`] |
//! | a library that takes a `wgpu::Device` | [`TrackedDevice::to_plain`] |
//! | a window, or a framework that takes an instance or adapter | [`track_instance`] |
//! | a device that something else made and uses | [`watch`] |
//!
//! The items are the same as those of `memprof::wgpu_30`, which has an example.

use wgpu31 as wgpu;

const WGPU_VERSION: u32 = 31;

macro_rules! only_30 {
    ($($code:tt)*) => {};
}
macro_rules! only_31 {
    ($($code:tt)*) => { $($code)* };
}

#[allow(clippy::duplicate_mod, reason = "one source serves both versions")]
#[path = "shared/mod.rs"]
mod shared;

pub use shared::*;
