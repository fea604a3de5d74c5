//! Everything after the snapshot, tested on made-up profiles whose figures are known.

#![cfg(feature = "render")]

#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
mod command;
mod diff;
mod exports;
mod file;
mod folding;
mod groupings;
mod made_up;
#[cfg(target_os = "linux")]
mod names;
mod pictures;
#[allow(dead_code, reason = "the tests only write")]
#[path = "../../src/profile/schema.rs"]
mod schema;
mod stacks;
mod stored;
mod tables;
#[cfg(target_os = "linux")]
mod types;
