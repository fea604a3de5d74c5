//! The `#[track_mem]` attribute of memprof. Use it through the `memprof` crate.
