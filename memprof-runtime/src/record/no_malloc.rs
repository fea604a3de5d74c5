//! Stands in for `malloc` where C's functions cannot be interposed.

use crate::data::limits::Limit;
use crate::data::raw::{self, DomainId};
#[cfg(scans)]
use crate::ledger::Tag;

/// The body of `memprof::track_malloc!`.
#[doc(hidden)]
#[macro_export]
macro_rules! interpose_malloc {
    () => {
        const _: () = {
            #[used]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func")
            )]
            #[cfg_attr(
                all(unix, not(target_vendor = "apple")),
                unsafe(link_section = ".init_array")
            )]
            static INSTALL: extern "C" fn() = $crate::malloc::install;
        };
    };
}

/// Runs before `main`, so that the report says what is missing.
pub extern "C" fn install() {
    Limit::MallocUnsupported.pass();
}

/// There is nothing to shield from.
pub struct Shield;

impl Shield {
    /// Does nothing.
    pub fn raise() -> Self {
        Self
    }
}

pub(crate) fn heap_domain() -> Option<DomainId> {
    None
}

pub(crate) fn mappings_domain() -> Option<DomainId> {
    None
}

pub(crate) fn live_mappings() -> impl Iterator<Item = (raw::SiteId, std::ops::Range<usize>, bool)> {
    std::iter::empty()
}

pub(crate) fn tag_bytes() -> u64 {
    0
}

pub(crate) fn totals(_: DomainId) -> Option<raw::Domain> {
    None
}

#[cfg(scans)]
pub(crate) fn list_every_block() {}

#[cfg(scans)]
pub(crate) fn visit_blocks(_: impl FnMut(usize, u64, Tag)) {}

#[cfg(scans)]
pub(crate) fn visit_anonymous_mappings(_: impl FnMut(usize, usize, Tag)) {}
