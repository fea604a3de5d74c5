//! This crate's own files, which `cargo memprof` compiles for the user's toolchain.

use include_dir::{Dir, include_dir};

/// The folder `src`.
pub static SRC: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src");
/// `Cargo.toml`.
pub const MANIFEST: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
/// `build.rs`.
pub const BUILD_SCRIPT: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/build.rs"));
