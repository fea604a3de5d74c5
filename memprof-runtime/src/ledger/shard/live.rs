//! How a shard moves a domain's live bytes, and notices a peak.

use super::Shard;
use crate::data::limits::Limit;
use crate::data::raw::DomainId;
use crate::ledger::Ledger;
use crate::ledger::totals::{BATCH, SLACK};
use crate::store::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

/// One shard's change in the host's live bytes that is not published yet. At most `BATCH` either
/// way. Only the shard's thread writes it.
pub(crate) struct Pending(AtomicI64);

impl Pending {
    pub(crate) const FLOOR: i64 = -BATCH;

    /// One that belongs to no shard, and is never written.
    pub(crate) const fn unused() -> &'static Self {
        static UNUSED: Pending = Pending(AtomicI64::new(0));
        &UNUSED
    }

    #[inline(always)]
    pub(super) fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn set(&self, bytes: i64) {
        self.0.store(bytes, Relaxed);
    }

    /// Moves up, within what [`Shard::room_to_rise`] gave.
    #[inline(always)]
    pub(crate) fn rise(&self, bytes: u64) {
        self.set(self.get().wrapping_add(bytes as i64));
    }

    /// Moves down, unless that passes `floor` or this may be a peak. `ledger` is the shard's, given
    /// so that its address is a constant.
    #[inline(always)]
    pub(crate) fn try_fall(&self, ledger: &Ledger, bytes: u64, floor: i64) -> bool {
        let before = self.get();
        let after = before.wrapping_sub(bytes as i64);
        let fast = after >= floor && !ledger.totals(DomainId::HOST).is_over_threshold(before);
        if fast {
            self.set(after);
        }
        fast
    }
}

impl Shard {
    /// The pending bytes, and by how much they may rise, however they fall and are published
    /// meanwhile. That is at least half a batch.
    #[inline(always)]
    pub(crate) fn room_to_rise(&mut self) -> (&'static Pending, u64) {
        if self.shared.pending() > BATCH / 2 {
            self.publish(self.shared.pending());
        }
        (
            &self.shared.pending,
            (BATCH - self.shared.pending().max(0)) as u64,
        )
    }

    /// Moves the host's live bytes up, if that needs nothing but this shard's own counter.
    #[inline(always)]
    pub(crate) fn try_rise(&self, bytes: u64) -> bool {
        let fast = self.shared.pending().wrapping_add(bytes as i64) <= BATCH;
        if fast {
            self.shared.pending.rise(bytes);
        }
        fast
    }

    /// The same downwards.
    #[inline(always)]
    pub(crate) fn try_fall(&self, ledger: &Ledger, bytes: u64) -> bool {
        self.shared.pending.try_fall(ledger, bytes, Pending::FLOOR)
    }

    /// Moves the host's live bytes down, for a block that has no site.
    #[inline(always)]
    pub(crate) fn fall(&mut self, bytes: u64) {
        self.look_for_peak(DomainId::HOST);
        self.shift(DomainId::HOST, (bytes as i64).wrapping_neg());
    }

    #[inline(always)]
    pub(super) fn shift(&mut self, domain: DomainId, bytes: i64) {
        if domain != DomainId::HOST {
            return self.ledger.totals(domain).publish(bytes);
        }
        match self.shared.pending().wrapping_add(bytes) {
            pending if (-BATCH..=BATCH).contains(&pending) => self.shared.pending.set(pending),
            pending => self.publish(pending),
        }
    }

    #[cold]
    fn publish(&mut self, pending: i64) {
        self.shared.pending.set(0);
        let totals = self.ledger.totals(DomainId::HOST);
        totals.publish(pending);
        // More was freed than was allocated, whatever the other shards have not published.
        if pending < 0 && totals.published() < -BATCH * i64::from(self.ledger.shards.len()) {
            Limit::ForeignFree.pass();
        }
        self.published = self.published.saturating_add(pending.max(1) as u64);
    }

    /// Publishes what is pending, when a thread gives this shard up.
    pub(crate) fn retire(&mut self) {
        self.publish(self.shared.pending());
        self.published = 0;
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
