//! A memory profiler for Rust programs, host and GPU.
