//! Small helpers that know nothing of profiles.

pub(crate) mod locks;
pub(crate) mod order;
pub(crate) mod quantity;
pub(crate) mod units;
