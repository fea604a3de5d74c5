//! An exact, low-overhead memory profiler for Rust programs, host and GPU.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod allocator;
mod analyze;
mod gpu;
mod locks;
pub mod manage;
mod process;
mod profile;
mod quantity;
mod render;
mod scope;
mod units;

pub use allocator::Allocator;
pub use analyze::findings::api::*;
#[cfg(feature = "render")]
pub use analyze::{
    figures::Metric,
    histogram::Histogram,
    view::{By, View},
};
#[cfg(feature = "wgpu-30")]
pub use gpu::wgpu_30;
#[cfg(feature = "wgpu-31")]
pub use gpu::wgpu_31;
pub use memprof_runtime::Mode;
pub use process::api::*;
#[cfg(feature = "http")]
pub use process::http::api as http;
pub use process::system::api::*;
pub use profile::{Error, ErrorKind, Profile, system::Pressure};
#[cfg(feature = "render")]
pub use render::{check::api::*, diff::api::*};
pub use scope::api::*;
