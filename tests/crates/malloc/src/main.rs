//! `mixed NAME [ARGUMENT]` runs one program that mixes Rust's memory with C's.
//!
//! Each checks what it can see itself with assertions. The tests check the profile that it leaves.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "these are C programs written in Rust, which keep to C's rules"
)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod blocks;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod mappings;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod resident;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod threads;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

/// The macro needs no `unsafe` of its user's, and may be given twice.
#[forbid(unsafe_code)]
mod tracking {
    memprof::track_malloc!();
    memprof::track_malloc!();
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments[0].as_str() {
        "nothing" => {}
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        name => run(name, arguments.get(1).map_or("", String::as_str)),
        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        name => panic!("{name} needs glibc"),
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn run(name: &str, argument: &str) {
    match name {
        "family" => blocks::family(),
        "contracts" => blocks::contracts(),
        "lookalikes" => blocks::lookalikes(),
        "random" => blocks::random(),
        "rust-only" => blocks::rust_only(),
        "both" => blocks::both(),
        "plugin" => blocks::plugin(argument),
        "mappings" => mappings::known(),
        "random-mappings" => mappings::random(),
        "parts" => resident::parts(),
        "holes" => resident::holes(),
        "spike" => resident::spike(),
        "threads" => threads::of_every_kind(),
        unknown => panic!("there is no program called {unknown}"),
    }
}
