//! Scopes, measurements and limits, as safe wrappers round the runtime's.

#![forbid(unsafe_code)]

mod blame;
mod call;
mod future;
mod guard;
mod limits;
mod measure;
mod options;
mod path;
mod usage;

pub(crate) use measure::try_probe;

/// What the crate root exports.
pub(crate) mod api {
    pub use super::future::{FutureExt, Scoped};
    pub use super::guard::{ScopeGuard, ScopeHandle, scope};
    pub use super::measure::{
        Measured, measure, measure_async, measure_process, measure_process_async, try_measure,
    };
    pub use super::usage::{DomainUsage, Usage};

    /// Makes each call of a function a scope.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// use memprof::track_mem;
    ///
    /// #[track_mem]
    /// async fn load(rows: usize) -> Vec<f32> {
    ///     vec![0.0; rows]
    /// }
    ///
    /// #[track_mem(max_allocations = 0)]
    /// fn total(values: &[f32]) -> f32 {
    ///     values.iter().sum()
    /// }
    ///
    /// # fn main() {
    /// assert_eq!(total(&[1.0, 2.0]), 3.0);
    /// # }
    /// ```
    ///
    /// On an `impl` block, a trait or an inline module it applies to every function inside that has
    /// a body and is not `const`. An attribute on an inner item replaces the outer one.
    ///
    /// The scope of an `async fn`, or of a function that returns `impl Future` or a boxed async
    /// block, follows the future to whichever thread polls it.
    ///
    /// | Option | Effect |
    /// |---|---|
    /// | `name = "decode"` | names the scope; the default is the full path, `app::Model::load` |
    /// | `purpose = "scratch"` | says what its memory is for; see [`Purpose`](crate::manage::Purpose) |
    /// | `all_threads` | also counts what other threads allocate during the call, such as rayon's |
    /// | `hardware_counters` | counts cache misses, TLB misses and page faults, on Linux |
    /// | `skip` | leaves this item out of an annotated block |
    /// | `max_allocations = 0` | limits the allocations of each call |
    /// | `max_allocated_bytes = "64 KiB"` | limits the sum of their sizes |
    /// | `max_peak_bytes = "1 MiB"` | limits the call peak |
    /// | `on_limit = "report"` | prints a broken limit on stderr instead of panicking |
    /// | `crate = my_crate::memprof` | finds memprof through a re-export |
    ///
    /// # Panics
    ///
    /// A function with a limit panics as it returns if the call went past it, and as it begins if
    /// [`Allocator`](crate::Allocator) is not installed or is off. Without a limit it never does.
    #[cfg(feature = "macros")]
    pub use memprof_macros::track_mem;

    /// What `#[track_mem]` expands to. Any of it can change in any release.
    #[doc(hidden)]
    pub mod __private {
        pub use memprof_runtime::{interpose_malloc, scope::Callsite};
        pub use std::string::String;

        pub use crate::sources::manage::purpose::with_purpose;
        pub use crate::sources::scope::call::{Call, LimitedCall, LimitedGuard, Output};
        pub use crate::sources::scope::limits::{Limits, Reports};
        pub use crate::sources::scope::options::Options;
        pub use crate::sources::scope::path::enclosing_path;
    }
}
