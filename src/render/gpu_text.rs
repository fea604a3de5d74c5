//! The GPU section of the text report.

use crate::profile::Profile;

pub(crate) fn section(_profile: &Profile, _out: &mut String) {}
