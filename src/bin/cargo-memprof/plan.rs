//! What the user's command tells the wrapper, through a variable.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::library::Library;
use crate::toolchain::Toolchain;

pub const VARIABLE: &str = "CARGO_MEMPROF_PLAN";
/// Cargo is told that what the wrapper changed depends on this, and rebuilds it when it differs.
pub const FINGERPRINT: &str = "CARGO_MEMPROF_FINGERPRINT";

#[derive(Deserialize, Serialize)]
pub struct Plan {
    pub toolchain: Toolchain,
    /// By the target's name.
    pub libraries: BTreeMap<String, Library>,
    /// The folder for the small crates that tie memprof to a program.
    pub shims: PathBuf,
    pub malloc: bool,
}

impl Plan {
    pub fn hand_to(&self, cargo: &mut Command) -> io::Result<()> {
        cargo.env(VARIABLE, serde_json::to_string(self)?);
        cargo.env(FINGERPRINT, self.fingerprint());
        Ok(())
    }

    pub fn fingerprint(&self) -> String {
        let shims = (&self.shims, crate::wrapper::shims::digest());
        files::digest((&self.libraries, shims, self.malloc))
    }
}
