//! The totals of each kind of memory.

use memprof_runtime::raw::{Domain, DomainId, Interposed, Snapshot};
use serde::Serialize;

use super::figures::Metric;

/// The totals of one kind of memory, from [`Profile::totals`](crate::profile::Profile::totals).
#[derive(Debug, Serialize)]
pub struct DomainRow<'a> {
    #[serde(skip)]
    pub(crate) id: DomainId,
    pub(crate) name: &'a str,
    pub(crate) allocations: u64,
    pub(crate) allocated_bytes: u64,
    pub(crate) peak_bytes: Option<u64>,
    pub(crate) live_bytes: Option<u64>,
    pub(crate) peak_ns: Option<u64>,
    /// By how much the true peak can differ. Zero means exact.
    pub(crate) peak_error_bytes: Option<u64>,
    /// Why the peak and live figures are absent, if they are.
    pub(crate) frees_unseen: Option<&'a str>,
}

impl DomainRow<'_> {
    /// Whether it is C's memory, and no more of it than std and libc take in any program.
    pub(crate) fn is_start_up(&self, recording: &Snapshot) -> bool {
        match recording.domains[self.id.index()].interposed {
            Some(Interposed::Malloc) => {
                self.peak_bytes < Some(64 << 10) && self.allocated_bytes < 1 << 20
            }
            Some(Interposed::Mmap) => self.peak_bytes < Some(1 << 20),
            None => false,
        }
    }

    /// A total, which is exact in every mode, and by how much the true one can differ.
    pub(crate) fn bounded(&self, metric: Metric) -> Option<(u64, u64)> {
        match metric {
            Metric::Peak => self.peak_bytes.zip(self.peak_error_bytes),
            Metric::Live => self.live_bytes.zip(Some(0)),
            Metric::Allocated => Some((self.allocated_bytes, 0)),
            Metric::Allocations => Some((self.allocations, 0)),
        }
    }
}

/// The host, then the others in the order of their declaration.
pub(crate) fn table(recording: &Snapshot) -> Vec<DomainRow<'_>> {
    let rows = all(recording).map(|(id, domain)| {
        let held = |figure| domain.frees_unseen.is_none().then_some(figure);
        DomainRow {
            id,
            name: &domain.name,
            allocations: domain.allocations,
            allocated_bytes: domain.allocated_bytes,
            peak_bytes: held(domain.peak_bytes),
            live_bytes: held(domain.live_bytes),
            peak_ns: held(domain.peak_ns),
            peak_error_bytes: held(domain.peak_error_bytes),
            frees_unseen: domain.frees_unseen.as_deref(),
        }
    });
    rows.collect()
}

pub(crate) fn all(recording: &Snapshot) -> impl Iterator<Item = (DomainId, &Domain)> {
    (0..).map(DomainId).zip(&recording.domains)
}
