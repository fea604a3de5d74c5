//! Pure functions from a profile to tables.

pub(crate) mod askers;
pub(crate) mod blocks;
pub(crate) mod buckets;
#[cfg(feature = "render")]
pub(crate) mod check;
#[cfg(feature = "render")]
pub(crate) mod diff;
pub(crate) mod domains;
pub(crate) mod figures;
#[cfg(feature = "render")]
pub(crate) mod flame;
pub(crate) mod gpu;
#[cfg(feature = "render")]
pub(crate) mod histogram;
pub(crate) mod managed;
pub(crate) mod notes;
pub(crate) mod percentiles;
pub(crate) mod resident;
pub(crate) mod scopes;
#[cfg(feature = "render")]
pub(crate) mod selection;
#[cfg(feature = "render")]
pub(crate) mod shares;
pub(crate) mod sites;
pub(crate) mod threads;
#[cfg(feature = "render")]
pub(crate) mod view;
#[cfg(feature = "render")]
mod weights;
