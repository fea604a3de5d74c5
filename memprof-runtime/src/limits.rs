//! The stated limits of recording.

/// The deepest stack that is kept whole. A deeper one keeps its innermost frames.
pub const STACK_DEPTH: usize = 512;
/// A site's first blocks are all timed. Later, one in up to this many is, picked at random.
pub const TIMED_STRIDE: u64 = 256;
/// A block of this size or more is always timed, and can be listed by itself.
pub const LARGE_BLOCK_BYTES: usize = 64 << 10;
/// How many of the largest blocks are listed.
pub const LISTED_BLOCKS: usize = 1000;
