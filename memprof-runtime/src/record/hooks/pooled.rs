//! Heap blocks that change holders without being freed, as a pool's do.

use super::{Hooks, general};
use crate::data::raw::{DomainId, MarkId, SiteId};
use crate::ledger::{Extent, Tag};
use crate::record::thread::{Local, Owner};
use crate::record::{domain, state};
use crate::unwind::Registers;

/// Stands in the host's figures for a block that was allocated under [`crate::uncounted`]. It is
/// recorded like any other allocation, in every mode. Dropping it, on any thread, is the free.
#[derive(Debug)]
pub struct Pooled {
    tag: Tag,
    bytes: u64,
}

impl Pooled {
    /// Records one allocation at the caller's stack, scope and thread. `None` if nothing is
    /// recorded now.
    #[inline(never)]
    pub fn record(bytes: u64) -> Option<Self> {
        let bytes = domain::capped(bytes);
        if !state::is_recording() || general::owner(Local::get()) != Owner::Program {
            return None;
        }
        let tag = Registers::with(|from| {
            Local::get().with_thread(|thread| {
                // SAFETY: `from` is of this function.
                unsafe {
                    general::record(
                        Hooks::current(),
                        thread,
                        Extent::of_size(bytes),
                        1,
                        None,
                        from,
                    )
                }
            })
        })?;
        Some(Self { tag, bytes })
    }

    /// Says something of it, if it has a site.
    pub fn mark(&mut self, mark: MarkId) {
        if let Some((_, tag)) = domain::mark_block(self.tag, self.bytes, mark) {
            self.tag = tag;
        }
    }

    /// Moves its live bytes to the host's site that `find` gives, which is no allocation. Its life
    /// at the old site ends. A block that has no site, as in `counters`, does not call `find`.
    pub fn move_to(&mut self, find: impl FnOnce() -> Option<SiteId>) {
        if self.tag != Tag::PLAIN
            && let Some(site) = find()
            && let Some(tag) = domain::hand_over(DomainId::HOST, self.tag, self.bytes, site)
        {
            self.tag = tag;
        }
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        general::freeing(self.tag, Extent::of_size(self.bytes));
    }
}
