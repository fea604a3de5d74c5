//! What the resident set was made of: at its highest, over time, and when the profile was taken.
//!
//! Profiles store these types field by field, in order: a new field goes last and takes
//! `#[serde(default)]`.

use memprof_runtime::raw::SiteId;
use serde::{Deserialize, Serialize};

use super::schema::Stored;

/// It is empty where the system does not list the process's mappings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResidentSet {
    pub peak: Option<Peak>,
    /// Oldest first. The last is of the moment of the profile.
    pub looks: Vec<Look>,
    /// The type of the allocator inside memprof's, unless its blocks come from glibc.
    pub allocator: Option<String>,
}

/// The resident set in parts. Those up to `other_bytes` add up to `bytes`. One that was not
/// measured is absent, and its bytes are in `other_bytes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Split {
    pub bytes: u64,
    /// The touched pages of Rust's live blocks, with the allocator's headers and rounding.
    pub heap_bytes: u64,
    /// The same for C's.
    pub malloc_bytes: Option<u64>,
    pub allocator_free_bytes: Option<u64>,
    pub stack_bytes: Option<u64>,
    pub own_bytes: u64,
    /// Code, statics and mapped files.
    pub file_bytes: Option<u64>,
    pub other_bytes: u64,
    /// The part of `other_bytes` that is in anonymous mappings which the program made.
    pub anonymous_bytes: Option<u64>,
    /// The part of `allocator_free_bytes` that shares its pages with live blocks.
    pub pinned_bytes: Option<u64>,
    /// In how many separate stretches the free bytes lie.
    pub free_stretches: Option<u64>,
}

impl Split {
    /// What no part accounts for.
    pub(crate) fn unexplained_bytes(&self) -> u64 {
        (self.other_bytes).saturating_sub(self.anonymous_bytes.unwrap_or(0))
    }

    /// Rust's heap and C's.
    pub(crate) fn live_bytes(&self) -> u64 {
        (self.heap_bytes).saturating_add(self.malloc_bytes.unwrap_or(0))
    }
}

/// The parts at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Look {
    /// The first time at which the resident set and the heaps were seen to be much as they were then.
    pub time_ns: u64,
    /// The last such time.
    pub until_ns: u64,
    pub split: Split,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Peak {
    pub time_ns: u64,
    pub split: Split,
    /// If it came and went between two looks: the resident set at the look that the parts are
    /// from. What the heaps rose by meanwhile is added to theirs.
    pub seen_bytes: Option<u64>,
    /// The largest, in order.
    pub files: Vec<File>,
    /// The largest of what the program mapped, if that is recorded.
    pub mappings: Vec<Mapping>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub path: String,
    /// Its resident bytes.
    pub bytes: u64,
}

/// The live mappings that one site made of one file, or of none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mapping {
    #[serde(with = "Stored")]
    pub site: SiteId,
    pub path: Option<String>,
    pub mapped_bytes: u64,
    pub resident_bytes: Option<u64>,
}
