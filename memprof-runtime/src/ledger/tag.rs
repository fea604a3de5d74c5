//! What a block remembers of its allocation, in four bytes.

use crate::data::raw::SiteId;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Tag(pub(crate) u32);

impl Tag {
    /// Counted in the totals, at no site.
    pub(crate) const PLAIN: Self = Self(0);
    /// memprof's own.
    pub(crate) const OWN: Self = Self(1);
    /// Counted nowhere.
    pub(crate) const UNCOUNTED: Self = Self(2);

    const FIRST_SITE: u32 = 3;
    const SAMPLED: u32 = 1 << 31;

    /// Whether the block is in the user's figures.
    #[inline(always)]
    pub(crate) fn is_counted(self) -> bool {
        self != Self::OWN && self != Self::UNCOUNTED
    }

    #[inline(always)]
    pub(crate) fn of_site(site: SiteId) -> Self {
        Self(site.0 + Self::FIRST_SITE)
    }

    pub(super) fn of_sampled(id: u32) -> Self {
        Self(id | Self::SAMPLED)
    }

    pub(super) fn site(self) -> Option<SiteId> {
        (Self::FIRST_SITE..Self::SAMPLED)
            .contains(&self.0)
            .then(|| SiteId(self.0 - Self::FIRST_SITE))
    }

    pub(super) fn sampled(self) -> Option<u32> {
        self.0.checked_sub(Self::SAMPLED)
    }
}
