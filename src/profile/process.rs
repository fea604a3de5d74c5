//! Which process a profile describes, and why it was taken.

use serde::{Deserialize, Serialize};

use super::system::System;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Process {
    /// The executable's file name.
    pub program: String,
    pub pid: u32,
    /// When recording started.
    pub started_unix_ms: u64,
    pub memprof_version: String,
    pub reason: Reason,
    /// The crates whose frames are the user's own. Empty: work it out.
    pub own_crates: Vec<String>,
    /// The thresholds of findings that differ from the defaults, as `name=value, name=value`.
    #[serde(default)]
    pub thresholds: String,
    #[serde(default)]
    pub system: System,
    /// Why the heap was not scanned, although that was asked for.
    #[serde(default)]
    pub no_scans: Option<String>,
}

/// Why a profile was taken. A new variant goes last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reason {
    /// The program asked for it.
    #[default]
    Snapshot,
    /// The program ended.
    Exit,
    /// A dump while the program ran, and what set it off.
    Dump(String),
    /// The named signal is about to end the program.
    Signal(String),
    /// What went wrong: a failed allocation, an abort, a broken limit.
    Failure(String),
}
