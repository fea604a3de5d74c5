//! Other tools' formats.

#[cfg(feature = "http")]
pub(crate) mod addresses;
mod api;
mod dhat;
pub(super) mod folded;
mod perfetto;
pub(crate) mod pprof;
#[cfg(feature = "http")]
pub(crate) mod prometheus;
mod proto;
mod source;
