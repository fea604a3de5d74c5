//! What a profile knows about GPUs beyond their domains.

use serde::{Deserialize, Serialize};

/// The GPU part of a profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gpu {}
