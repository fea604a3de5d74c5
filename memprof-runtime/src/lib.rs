//! The recording half of memprof. It has no public API of its own: use the `memprof` crate.

pub mod limits;
pub mod raw;
