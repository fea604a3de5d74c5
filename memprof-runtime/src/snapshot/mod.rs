//! Reads what was recorded, while the program's threads run on.

pub(crate) mod copy;
pub mod history;
pub(crate) mod reset;
pub mod timeline;
