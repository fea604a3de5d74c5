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
mod made_up;
#[cfg(target_os = "linux")]
mod names;
mod pictures;
#[path = "../../src/profile/schema.rs"]
mod schema;
mod stacks;
mod stored;
mod tables;
