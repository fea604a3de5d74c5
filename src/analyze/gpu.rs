//! The GPU tables of a profile.

use serde::Serialize;

use crate::profile::Profile;

/// The `gpu` field of the JSON report.
#[derive(Debug, Serialize)]
pub(crate) struct GpuReport {}

pub(crate) fn report(_profile: &Profile) -> GpuReport {
    GpuReport {}
}
