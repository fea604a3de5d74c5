//! `cargo memprof` on small crates that know nothing of memprof.
//!
//! The tests share one compiled memprof. Crates that depend on memprof are in `.ci/package`.

#![cfg(all(feature = "cli", target_os = "linux"))]

mod allocators;
mod builds;
mod project;
mod running;
mod testing;
