//! Text, pictures and exports. Renderers only format what `analyze` works out.

pub(crate) mod gpu_text;
#[cfg(feature = "render")]
pub(crate) mod run_files;
pub(crate) mod summary;
pub(crate) mod table;
pub(crate) mod units;
