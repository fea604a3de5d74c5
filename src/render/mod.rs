//! Text, pictures and exports. Renderers only format what `query` and `findings` work out.

mod api;
#[cfg(feature = "render")]
pub(crate) mod check;
#[cfg(feature = "render")]
pub(crate) mod diff;
#[cfg(feature = "render")]
pub(crate) mod export;
#[cfg(feature = "render")]
mod json;
#[cfg(feature = "render")]
mod page;
mod report;
#[cfg(feature = "render")]
pub(crate) mod run_files;
#[cfg(feature = "render")]
mod svg;
pub(crate) mod text;
mod words;
