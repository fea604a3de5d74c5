//! What memprof has released keeps working: the library, the command, the settings and the routes.
//!
//! These tests hold names, statuses and figures, and leave wording free. Add to them with each
//! release, and change none. `tests/output/stored.rs` holds the fields of `report --json`.
#![cfg(all(target_os = "linux", feature = "default"))]

mod command;
mod library;
mod routes;
mod settings;

use test_support::Program;

fn client(part: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_client")).arg(part)
}
