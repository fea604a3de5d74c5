//! The global allocator.
