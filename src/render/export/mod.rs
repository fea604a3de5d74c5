//! Other tools' formats.

mod api;
mod dhat;
mod perfetto;
pub(crate) mod pprof;
mod proto;
mod source;
