//! What the program said of its memory: purposes, declared domains and pools.

use std::fmt;

use memprof_runtime::raw::{DomainId, Histogram, MarkId, SiteId};
use serde::{Deserialize, Serialize};

use super::{
    gpu::{Amount, LabelId},
    schema::Stored,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Managed {
    /// The first belongs to [`MarkId`] 1.
    pub(crate) marks: Vec<Mark>,
    /// The names of scopes, and their purposes.
    pub(crate) scopes: Vec<(String, String)>,
    pub(crate) domains: Vec<Declared>,
    pub(crate) pools: Vec<PoolFigures>,
}

impl Managed {
    pub(crate) fn mark(&self, id: MarkId) -> Option<&Mark> {
        self.marks
            .get(LabelId::NONE.with(id).index().checked_sub(1)?)
    }

    pub(crate) fn is_idle(&self, id: MarkId) -> bool {
        self.mark(id).is_some_and(|mark| mark.idle)
    }
}

/// What was said of a resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) purpose: String,
    pub(crate) element: Option<Element>,
    /// Whether it waits in one of memprof's pools.
    pub(crate) idle: bool,
}

macro_rules! elements {
    ($($variant:ident = $name:literal, $bytes:literal;)*) => {
        /// The type of a resource's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Element {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Element {
            /// The size of one.
            pub const fn bytes(self) -> u64 {
                match self {
                    $(Self::$variant => $bytes,)*
                }
            }
        }

        impl fmt::Display for Element {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

elements! {
    F64 = "f64", 8;
    F32 = "f32", 4;
    F16 = "f16", 2;
    Bf16 = "bf16", 2;
    I64 = "i64", 8;
    I32 = "i32", 4;
    I16 = "i16", 2;
    I8 = "i8", 1;
    U64 = "u64", 8;
    U32 = "u32", 4;
    U16 = "u16", 2;
    U8 = "u8", 1;
}

impl Element {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32 | Self::F16 | Self::Bf16)
    }
}

/// Where the memory of a declared `Domain` comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backing {
    /// It is carved from the Rust heap, as an arena's is. Its bytes are a part of the host's, and
    /// come on top of nothing.
    Heap,
    /// It is host memory outside the heap: pinned, shared or memory-mapped.
    Host,
    /// It is on a device, or unified: a CUDA allocator's, say.
    Device,
}

impl Backing {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Heap => "carved from the heap, so part of the host's figures",
            Self::Host => "host memory outside the heap",
            Self::Device => "device memory",
        }
    }
}

/// A domain that the program declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declared {
    #[serde(with = "Stored")]
    pub(crate) domain: DomainId,
    pub(crate) backing: Backing,
    pub(crate) sites: Vec<SiteUses>,
    /// The largest of the blocks that are live.
    pub(crate) blocks: Vec<LiveBlock>,
}

/// The reads and writes that the program noted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Uses {
    pub(crate) read: Amount,
    pub(crate) written: Amount,
}

impl Uses {
    pub(crate) fn merge(&mut self, other: Self) {
        self.read.merge(other.read);
        self.written.merge(other.written);
    }
}

/// The blocks, live or freed, that one site made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SiteUses {
    #[serde(with = "Stored")]
    pub(crate) site: SiteId,
    pub(crate) uses: Uses,
    /// The most bytes that they held at once.
    pub(crate) most_bytes: u64,
    /// Their bytes by the nanoseconds from their last use, or their making, to their free or to
    /// now, rounded *down* to a power of two.
    pub(crate) unused_for: Histogram,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LiveBlock {
    #[serde(with = "Stored")]
    pub(crate) site: SiteId,
    pub(crate) bytes: u64,
    #[serde(with = "Stored")]
    pub(crate) mark: MarkId,
    pub(crate) shape: Option<String>,
    pub(crate) made_ns: u64,
    pub(crate) last_use_ns: Option<u64>,
    pub(crate) uses: Uses,
}

/// The pools of one name in one domain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PoolFigures {
    pub(crate) name: String,
    #[serde(with = "Stored")]
    pub(crate) domain: DomainId,
    /// Of several pools, the largest.
    pub(crate) cap_bytes: u64,
    pub(crate) hits: u64,
    pub(crate) misses: u64,
    /// Buffers that were freed for the cap, or trimmed.
    pub(crate) discarded: u64,
    pub(crate) idle_bytes: u64,
    /// Of several pools, the largest.
    pub(crate) most_idle_bytes: u64,
}
