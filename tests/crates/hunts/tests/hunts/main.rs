//! Each program's right answer is its first finding, however it ends, and its twin has no finding.
#![cfg(target_os = "linux")]

mod fan_out;
mod generated;
mod gpu;
mod growth;
mod holders;
mod resident;
mod rig;
mod types;
mod views;
