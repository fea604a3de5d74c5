//! Text, pictures and exports. Renderers only format what `query` works out.

mod api;
#[cfg(feature = "render")]
pub(crate) mod caption;
pub(crate) mod cells;
#[cfg(feature = "render")]
pub(crate) mod check;
#[cfg(feature = "render")]
pub(crate) mod diff;
#[cfg(feature = "render")]
pub(crate) mod export;
pub(crate) mod findings_text;
#[cfg(feature = "render")]
pub(crate) mod flamegraph;
#[cfg(feature = "render")]
pub(crate) mod folded;
#[cfg(feature = "render")]
pub(crate) mod gpu_map;
pub(crate) mod gpu_text;
pub(crate) mod gpu_words;
#[cfg(feature = "render")]
pub(crate) mod histogram;
mod managed_text;
#[cfg(feature = "render")]
mod page;
#[cfg(feature = "render")]
pub(crate) mod run_files;
pub(crate) mod summary;
#[cfg(feature = "render")]
pub(crate) mod svg;
pub(crate) mod table;
pub(crate) mod text;
#[cfg(feature = "render")]
mod views;

pub(crate) use crate::base::units;
