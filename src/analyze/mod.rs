//! Pure functions from a profile to tables.

pub(crate) mod gpu;
