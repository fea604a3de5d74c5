//! Findings about GPU memory.

use super::findings::finding::Finding;
use super::findings::thresholds::Thresholds;
use crate::profile::Profile;

pub(super) fn all(_profile: &Profile, _thresholds: &Thresholds) -> Vec<Finding> {
    Vec::new()
}
