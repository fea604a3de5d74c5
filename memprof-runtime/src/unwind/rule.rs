//! How to get from one frame to its caller, in one word.

use crate::data::raw::FrameId;
use std::num::NonZeroU64;

/// Whether a call leaves its return address in a register, for the callee to save where it likes.
#[cfg(tuned_unwinder)]
const LINK_REGISTER: bool = cfg!(target_arch = "aarch64");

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

/// From the lowest bit: the step (3 bits), the frame's size in words (21), where registers are
/// saved (12), and the id (28).
///
/// Saved registers are counted in words below the caller's stack pointer. On x86-64 the return
/// address is always the first, so the 12 bits place the frame pointer, or are zero. On aarch64,
/// 11 place the return address, and the last says whether the frame pointer is just below it.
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
    /// `None` if an offset is negative, too large, no whole number of words, or not where the
    /// processor's convention has it.
    pub(super) fn stepping(step: Step, offset: i64, ip_below: i64, fp_below: i64) -> Option<Self> {
        let words = |bytes: i64, bits: u32| {
            u64::try_from(bytes / 8)
                .ok()
                .filter(|words| bytes % 8 == 0 && words >> bits == 0)
        };
        let saved = match (ip_below, fp_below) {
            (8, _) if !LINK_REGISTER => words(fp_below, 12)?,
            (_, 0) if LINK_REGISTER => words(ip_below, 11)?,
            _ if LINK_REGISTER && fp_below - 8 == ip_below => words(ip_below, 11)? | 1 << 11,
            _ => return None,
        };
        Some(Self(
            Self::plain(step).0 | words(offset, 21)? << 3 | saved << 24,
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

    /// How many bytes below the caller's stack pointer the return address is.
    #[inline(always)]
    pub(super) fn ip_below(self) -> usize {
        match LINK_REGISTER {
            true => (self.0.get() >> 21 & 0x3ff8) as usize,
            false => 8,
        }
    }

    #[inline(always)]
    pub(super) fn saves_fp(self) -> bool {
        self.fp_below() != 0
    }

    /// The same for the caller's frame pointer. Zero if it is not saved.
    #[inline(always)]
    pub(super) fn fp_below(self) -> usize {
        match LINK_REGISTER {
            true if self.0.get() & 1 << 35 == 0 => 0,
            true => self.ip_below() + 8,
            false => (self.0.get() >> 21 & 0x7ff8) as usize,
        }
    }
}

#[cfg(all(test, tuned_unwinder))]
mod tests {
    use super::*;

    #[test]
    fn a_rule_gives_back_what_it_took_or_is_refused() {
        let sizes = [0, 8, 12, 16, 24, 16_376, 16_384, 32_760, 32_768, 1 << 24];
        let frame = FrameId(Rule::FRAME_IDS - 1);
        let mut taken = 0;
        for offset in sizes {
            for (ip, fp) in sizes[1..].iter().flat_map(|&ip| sizes.map(|fp| (ip, fp))) {
                if let Some(rule) = Rule::stepping(Step::FromFp, offset, ip, fp) {
                    let rule = rule.for_frame(frame);
                    let found = [rule.offset(), rule.ip_below(), rule.fp_below()];
                    assert_eq!(found.map(|bytes| bytes as i64), [offset, ip, fp]);
                    assert!(rule.is(Step::FromFp) && rule.frame() == frame);
                    taken += 1;
                }
            }
        }
        assert!(taken >= 56);
    }
}
