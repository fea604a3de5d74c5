//! The profiled process: settings, snapshots and the report at exit.

pub mod api {}
