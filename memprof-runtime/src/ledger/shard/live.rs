//! How a shard moves a domain's live bytes, and notices a peak.

use super::Shard;
use crate::data::raw::DomainId;
use crate::ledger::Ledger;
use crate::ledger::totals::{BATCH, SLACK};
use std::sync::atomic::Ordering::Relaxed;

impl Shard {
    /// Moves the host's live bytes up, if that needs nothing but this shard's own counter.
    #[inline(always)]
    pub(crate) fn try_rise(&self, bytes: u64) -> bool {
        let pending = self.shared.pending().wrapping_add(bytes as i64);
        let fast = pending <= BATCH;
        if fast {
            self.shared.pending.store(pending, Relaxed);
        }
        fast
    }

    /// The same downwards. `ledger` is this shard's, given so that its address is a constant.
    #[inline(always)]
    pub(crate) fn try_fall(&self, ledger: &Ledger, bytes: u64) -> bool {
        let before = self.shared.pending();
        let pending = before.wrapping_sub(bytes as i64);
        let fast = pending >= -BATCH && !ledger.totals(DomainId::HOST).is_over_threshold(before);
        if fast {
            self.shared.pending.store(pending, Relaxed);
        }
        fast
    }

    #[inline(always)]
    pub(super) fn shift(&mut self, domain: DomainId, bytes: i64) {
        if domain != DomainId::HOST {
            return self.ledger.totals(domain).publish(bytes);
        }
        match self.shared.pending().wrapping_add(bytes) {
            pending if (-BATCH..=BATCH).contains(&pending) => {
                self.shared.pending.store(pending, Relaxed)
            }
            pending => self.publish(pending),
        }
    }

    #[cold]
    fn publish(&mut self, pending: i64) {
        self.shared.pending.store(0, Relaxed);
        self.ledger.totals(DomainId::HOST).publish(pending);
        self.published = true;
    }

    /// Publishes what is pending, when a thread gives this shard up.
    pub(crate) fn retire(&mut self) {
        self.publish(self.shared.pending());
        self.ledger.totals(DomainId::HOST).drop_threshold();
    }

    /// To be called before live bytes fall, while the sites still hold their shares.
    #[inline(always)]
    pub(super) fn look_for_peak(&mut self, domain: DomainId) {
        if domain != DomainId::HOST {
            self.ledger.peak_bytes(domain);
        } else if self
            .ledger
            .totals(domain)
            .is_over_threshold(self.shared.pending())
        {
            self.raise_threshold();
        }
    }

    #[inline(never)]
    fn raise_threshold(&mut self) {
        /// With more shards than this, adding them up at each step would be slow.
        const FEW_SHARDS: u32 = 16;
        let totals = self.ledger.totals(DomainId::HOST);
        let view = totals.published() + self.shared.pending();
        let others = self.ledger.pending_bytes() - self.shared.pending();
        let peak = totals.offer_peak(view + others) as i64;
        let others_active = std::mem::replace(&mut self.others_pending, others) != others;
        let slack = if others_active || self.ledger.shards.len() > FEW_SHARDS {
            SLACK
        } else {
            0
        };
        totals.set_threshold(peak - others + slack, peak);
    }
}
