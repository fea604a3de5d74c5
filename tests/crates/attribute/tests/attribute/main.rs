//! `#[track_mem]`, scopes and measurements, held against allocations of known sizes.

#![forbid(unsafe_op_in_unsafe_fn)]
#![deny(warnings)]

mod all_threads;
mod blocks;
mod drop_order;
mod futures;
#[cfg(target_os = "linux")]
mod hardware_counters;
mod limits;
mod lints;
mod measure;
mod modes;
mod names;
mod neighbours;
mod scopes;
mod shapes;
mod shapes_async;
mod support;

use memprof::track_mem;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
