//! How to get from one frame to its caller, in one word.

use crate::raw::FrameId;
use std::num::NonZeroU64;

/// How the caller's frame is found.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[cfg_attr(
    not(tuned_unwinder),
    expect(dead_code, reason = "only the walker steps")
)]
pub(super) enum Step {
    /// The caller's stack pointer is this frame's plus an offset.
    FromSp = 1,
    /// It is this frame's frame pointer plus an offset.
    FromFp,
    /// There is no caller.
    Outermost = 4,
    /// No table describes this frame.
    Unknown,
    /// The tables say something that only `backtrace` can follow.
    Complex,
}

/// From the lowest bit: the step (3 bits), the frame's size in words (21), how many words below
/// the caller's stack pointer its frame pointer is saved (12; zero if it is not), and the id (28).
#[derive(Clone, Copy)]
pub(super) struct Rule(pub(super) NonZeroU64);

impl Rule {
    pub(super) const FRAME_IDS: u32 = 1 << 28;

    pub(super) fn plain(step: Step) -> Self {
        Self(NonZeroU64::new(step as u64).unwrap_or(NonZeroU64::MAX))
    }

    pub(super) fn for_frame(self, frame: FrameId) -> Self {
        Self(self.0 | u64::from(frame.0) << 36)
    }

    #[inline(always)]
    pub(super) fn frame(self) -> FrameId {
        FrameId((self.0.get() >> 36) as u32)
    }
}

#[cfg(tuned_unwinder)]
impl Rule {
    /// `None` if an offset is negative, too large or no whole number of words.
    pub(super) fn stepping(step: Step, offset: i64, fp_below: i64) -> Option<Self> {
        let words = |bytes: i64, bits: u32| {
            u64::try_from(bytes / 8)
                .ok()
                .filter(|words| bytes % 8 == 0 && words >> bits == 0)
        };
        Some(Self(
            Self::plain(step).0 | words(offset, 21)? << 3 | words(fp_below, 12)? << 24,
        ))
    }

    #[inline(always)]
    pub(super) fn is(self, step: Step) -> bool {
        self.0.get() & 7 == step as u64
    }

    /// Whether it is `FromSp` or `FromFp`.
    #[inline(always)]
    pub(super) fn steps(self) -> bool {
        self.0.get() & 4 == 0
    }

    #[inline(always)]
    pub(super) fn offset(self) -> usize {
        (self.0.get() & 0xff_fff8) as usize
    }

    #[inline(always)]
    pub(super) fn fp_below(self) -> usize {
        (self.0.get() >> 21 & 0x7ff8) as usize
    }
}
