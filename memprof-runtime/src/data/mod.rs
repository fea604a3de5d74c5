//! Ids, plain data and the stated limits: what every other layer speaks in.

pub(crate) mod heap;
pub mod limits;
pub mod raw;
#[cfg(feature = "source")]
pub mod source;
