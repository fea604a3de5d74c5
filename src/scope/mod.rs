//! Scopes and measurements.

pub mod api {}
