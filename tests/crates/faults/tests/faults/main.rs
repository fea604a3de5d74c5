//! Runs each fault program in `exact` and `sampled`, and checks the profile that it leaves.
//!
//! `FAULT_RUNS` repeats each run, and `FAULT_PROGRAM` names another build of the programs.
//! `FAULT_SETTINGS="NAME=VALUE NAME=VALUE"` adds settings to each run.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod builds;
mod endings;
mod loader;
mod processes;
mod rig;
mod scans;
mod sizes;
mod stacks;
mod threads;
