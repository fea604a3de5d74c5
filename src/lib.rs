//! An exact, low-overhead memory profiler for Rust programs, host and GPU.
//!
//! ```no_run
//! #[global_allocator]
//! static ALLOC: memprof::Allocator = memprof::Allocator::system();
//! # fn main() {}
//! ```
//!
//! That is the whole set-up. When the program ends, it prints its peak and top sites, and leaves
//! flamegraphs and `report.html` in `memprof-out/latest`. The manual is in the package's `docs/`.
//!
//! | To | Use |
//! |---|---|
//! | name a part of the program | `#[track_mem]`, [`scope()`], [`checkpoint`] |
//! | assert on memory in a test | [`measure`] |
//! | look from code | [`totals`], [`snapshot`], [`Profile`] |
//! | tag, pool and budget memory | [`manage`] |
//!
//! | Feature | Gives |
//! |---|---|
//! | `macros` (default) | the attribute |
//! | `render` (default) | pictures, the page, JSON and exports. It links inferno, whose licence is CDDL-1.0 |
//! | `wgpu-30`, `wgpu-31` | the modules `wgpu_30` and `wgpu_31`, for GPU memory |
//! | `http` | the endpoint for Prometheus and pprof, and the module `http` |
//! | `cli` | the commands `memprof` and `cargo memprof` |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod base;
mod findings;
mod process;
mod profile;
mod query;
mod render;
mod sources;

pub use findings::{Finding, FindingKind, Severity};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use process::command as __command;
pub use process::control::{
    Totals, checkpoint, domain_totals, pause, reset, reset_peak, restart_after_fork, resume,
    snapshot, totals,
};
#[cfg(feature = "http")]
pub use process::http::api as http;
pub use process::system::api::set_allocator_free_bytes;
pub use process::threshold::{Crossing, Threshold, dump_at};
#[cfg(feature = "cli")]
pub use profile::__locate;
pub use profile::{Error, ErrorKind, Mode, Profile, system::Pressure};
#[cfg(feature = "render")]
pub use query::{
    check::VerdictRow,
    diff::change::Change,
    diff::rows::{DiffRow, DomainDiff},
    fold::Fold,
    grouping::By,
    histogram::Histogram,
    view::View,
};
pub use query::{domains::DomainRow, figures::Metric, scopes::ScopeRow, sites::SiteRow};
#[cfg(feature = "cli")]
pub use render::check::__parse_size;
#[cfg(feature = "render")]
pub use render::{
    check::{Check, Verdict},
    diff::Diff,
};
pub use sources::allocator::Allocator;
#[cfg(feature = "wgpu-30")]
pub use sources::gpu::wgpu_30;
#[cfg(feature = "wgpu-31")]
pub use sources::gpu::wgpu_31;
pub use sources::manage;
#[cfg(feature = "macros")]
pub use sources::scope::api::track_mem;
pub use sources::scope::api::{
    __private, DomainUsage, FutureExt, Measured, ScopeGuard, ScopeHandle, Scoped, Usage, measure,
    measure_async, measure_process, measure_process_async, scope, try_measure,
};
