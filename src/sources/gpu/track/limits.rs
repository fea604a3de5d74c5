//! The stated limits of GPU tracking, for each device. Totals are exact past every one of them.

/// Live and retained resources that a profile lists: the largest.
pub(super) const LISTED_HELD: usize = 20_000;
/// Ended resources that a profile lists: the largest.
pub(super) const LISTED_ENDED: usize = 2_000;
/// Groups of like resources at the peak that a profile lists: the largest.
pub(super) const PEAK_GROUPS: usize = 2_000;
/// Failed creations that a profile lists: the first.
pub(super) const LISTED_FAILURES: usize = 16;
/// Bytes of a label that are kept.
pub(super) const LABEL_BYTES: usize = 256;
/// Labels that differ by more than a number, in all devices together.
pub(super) const LABEL_FAMILIES: usize = 4096;
/// Labels of untracked allocations that get a row.
pub(super) const ROWS: usize = 200;
/// Blocks that a reading lists.
pub(super) const BLOCKS: usize = 128;
/// A block's map resolves this many parts of it.
pub(super) const MAP_RESOLUTION: u64 = 1024;
/// A block that more resources than this hold is not called pinned.
pub(super) const PINS: usize = 16;
/// An upload of at most this many bytes is small.
pub(super) const SMALL_UPLOAD_BYTES: u64 = 4096;
