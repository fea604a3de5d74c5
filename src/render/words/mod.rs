//! The words and sentences that several formats share.

#[cfg(feature = "render")]
pub(super) mod caption;
pub(super) mod cells;
#[cfg(feature = "render")]
pub(super) mod diff;
pub(super) mod gpu_words;
