//! Reads what was recorded, while the program's threads run on.

pub(crate) mod copy;
pub mod history;
pub(crate) mod reset;
pub mod resident;
#[cfg_attr(not(scans), path = "no_scan.rs")]
pub mod scan;
pub(crate) mod tables;
mod tag_cost;
pub mod timeline;
