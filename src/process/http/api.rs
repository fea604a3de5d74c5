//! The bodies that `MEMPROF_LISTEN` serves, for a program that has a server of its own.
//!
//! Each function takes a snapshot and blocks until the body is made, so async code should call it
//! on a blocking thread. What it allocates is in none of the program's figures. Who may ask, and
//! how often, is up to the server. Each fails if memprof is not recording.
//!
//! ```
//! # #[global_allocator]
//! # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
//! # fn main() -> Result<(), memprof::Error> {
//! let body = memprof::http::metrics()?;
//! assert!(body.content_type().starts_with("text/plain"));
//! assert!(String::from_utf8_lossy(&body.into_bytes()).contains("memprof_live_bytes"));
//! # Ok(())
//! # }
//! ```

use std::fmt;

use super::bodies::{Job, Route};
use crate::profile::Error;

/// The body of a response, with its `Content-Type`.
pub struct Body {
    content_type: &'static str,
    bytes: Vec<u8>,
}

impl Body {
    pub(super) fn new(content_type: &'static str, bytes: Vec<u8>) -> Self {
        Self {
            content_type,
            bytes,
        }
    }

    /// The value for the `Content-Type` header.
    pub fn content_type(&self) -> &'static str {
        self.content_type
    }

    /// The bytes to send, as they are: they need no `Content-Encoding`.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (length, content_type) = (self.bytes.len(), self.content_type);
        write!(formatter, "Body({length} bytes of {content_type})")
    }
}

/// For `/metrics`: the totals of each domain and scope, in Prometheus's text format.
pub fn metrics() -> Result<Body, Error> {
    make(Route::Metrics)
}

/// For `/debug/pprof/heap`: the host's sites as a pprof profile that shows live bytes first.
/// It fails in the mode `counters`, which records no sites.
pub fn heap() -> Result<Body, Error> {
    make(Route::Heap)
}

/// For `/debug/pprof/allocs`: the same as [`heap`], but it shows allocated bytes first.
pub fn allocs() -> Result<Body, Error> {
    make(Route::Allocs)
}

/// For `/profile.memprof`: the whole profile, for the `memprof` command.
pub fn profile() -> Result<Body, Error> {
    make(Route::Profile)
}

/// For `/`: the report page.
pub fn page() -> Result<Body, Error> {
    make(Route::Page)
}

fn make(route: Route) -> Result<Body, Error> {
    memprof_runtime::internal(|| {
        let mut job = Job::new(route);
        loop {
            if let Some(made) = job.step() {
                return made;
            }
        }
    })
}
