//! One device's bookkeeping behind a lock, joined to its domain in the ledger.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use memprof_runtime::raw::{DomainId, MarkId, SiteId};
use memprof_runtime::{domain, internal, now_ns};

use super::label::{self, Label};
use super::limits::LISTED_FAILURES;
use super::memory::GpuMemory;
use super::registry::{Arrival, Parting, Registry};
use super::resource::{Custody, Identity, NameUsage, ResourceId};
use super::sweeper::{Occasion, Probe, Sweeper};
use super::traffic::{Route, Transfer};
use crate::base::locks;
use crate::profile::gpu::{Adapter, Device, Evidence, Failure, Holders};
use crate::profile::system::Pressure;

/// What the wgpu layer says of a device.
pub(crate) struct NewDevice {
    pub(crate) adapter: Adapter,
    /// What it offers short of an allocator report with labels.
    pub(crate) evidence: Evidence,
    pub(crate) probe: Box<dyn Probe>,
    pub(crate) name_usage: NameUsage,
}

pub(crate) struct Tracker {
    pub(crate) name: String,
    pub(crate) domain: DomainId,
    adapter: Adapter,
    evidence: Evidence,
    probe: Box<dyn Probe>,
    next_id: AtomicU64,
    /// Calls into wgpu that can move its counters: how many began, and how many ended.
    calls: (AtomicU64, AtomicU64),
    books: Mutex<Books>,
}

/// All that the lock protects. While it is held, wgpu is asked only for its report.
struct Books {
    registry: Registry,
    sweeper: Sweeper,
    /// The peak that the allocator was last read at.
    read_peak_bytes: u64,
    unsubmitted_bytes: u64,
    /// The requested and the unsubmitted bytes when each last caused a reading.
    highs: (u64, u64),
    failures: Vec<Failure>,
    failed: u64,
}

/// A call into wgpu that is under way.
pub(crate) struct Call<'a> {
    tracker: &'a Tracker,
    number: u64,
    began_alone: bool,
}

impl Call<'_> {
    /// Whether no other tracked call has overlapped this one so far.
    pub(crate) fn is_alone(&self) -> bool {
        self.began_alone && self.tracker.calls.0.load(Ordering::SeqCst) == self.number + 1
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.tracker.calls.1.fetch_add(1, Ordering::SeqCst);
    }
}

impl Tracker {
    pub(super) fn new(name: String, domain: DomainId, device: NewDevice) -> Self {
        let labelled = device
            .probe
            .report()
            .is_some_and(|report| report.has_labels());
        Self {
            name,
            domain,
            adapter: device.adapter,
            evidence: if labelled {
                Evidence::AllocatorReport
            } else {
                device.evidence
            },
            probe: device.probe,
            next_id: AtomicU64::new(1),
            calls: Default::default(),
            books: Mutex::new(Books::new(device.name_usage)),
        }
    }

    pub(crate) fn call(&self) -> Call<'_> {
        let number = self.calls.0.fetch_add(1, Ordering::SeqCst);
        Call {
            tracker: self,
            number,
            began_alone: self.calls.1.load(Ordering::SeqCst) == number,
        }
    }

    /// Makes ready for a resource of this size, so that it is not added to memory that is gone.
    pub(crate) fn expect(&self, bytes: u64) -> ResourceId {
        self.with_books(|books| {
            let requested = books.registry.requested_bytes().saturating_add(bytes);
            if books.registry.has_unsettled() && requested > books.registry.peak_bytes() {
                self.sweep(books, Occasion::Peak);
            }
        });
        ResourceId(self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    /// The label for a new resource. It is marked only where that tells of its release.
    pub(crate) fn label(&self, text: Option<&str>, id: ResourceId) -> Label {
        let mark = (self.evidence == Evidence::AllocatorReport).then_some(id);
        internal(|| Label::new(text, mark))
    }

    /// Records a resource at the caller's stack.
    pub(crate) fn insert(&self, arrival: Arrival) -> Option<ResourceId> {
        let (id, identity) = (arrival.id, arrival.identity);
        let (adopted, custody) = (arrival.adopted, arrival.custody);
        let label = internal(|| super::families::of(arrival.label.text()));
        let mark = label.with(MarkId::default());
        let record = || domain::record_marked(self.domain, arrival.spec.bytes, mark);
        // PERF: the stack is walked outside the lock, unless two threads could adopt one resource.
        let early = if adopted { None } else { Some(record()?) };
        let mut books = locks::lock(&self.books);
        if adopted && let Some(known) = internal(|| books.registry.adopt(identity)) {
            return Some(known);
        }
        let held = early.or_else(record)?;
        internal(|| {
            if !books
                .registry
                .insert(arrival, held.site(), Some(held), now_ns())
            {
                domain::mark_frees_unseen(self.domain, "this wgpu backend does not show drops");
            }
            // Nothing will announce its drop.
            if custody == Custody::Bare {
                self.read_if_high(&mut books);
            }
        });
        Some(id)
    }

    /// Takes a reading if memory is at a new high, before a drop or a submission lowers it.
    pub(crate) fn before_fall(&self) {
        self.with_books(|books| self.read_if_high(books));
    }

    fn read_if_high(&self, books: &mut Books) {
        let now = (books.registry.requested_bytes(), books.unsubmitted_bytes);
        let is_high = |now: u64, high: u64| now > high + high / 8;
        let occasion = if is_high(now.0, books.highs.0) || is_high(now.1, books.highs.1) {
            books.highs = (books.highs.0.max(now.0), books.highs.1.max(now.1));
            Occasion::High
        } else if now.0 == books.registry.peak_bytes() && now.0 > books.read_peak_bytes {
            Occasion::Peak
        } else {
            return;
        };
        if self.sweep(books, occasion) {
            books.read_peak_bytes = books.read_peak_bytes.max(now.0);
        }
    }

    pub(crate) fn part(&self, id: ResourceId, parting: Parting, freed: bool) {
        self.with_books(|books| books.registry.part(id, parting, freed, now_ns()));
    }

    /// Says what a resource is for, and for a buffer what shape its contents have.
    pub(crate) fn mark(&self, id: ResourceId, mark: MarkId, shape: Option<String>) {
        self.with_books(|books| books.registry.mark(id, mark, shape));
    }

    /// Charges a resource's bytes to another site.
    pub(crate) fn hand_over(&self, id: ResourceId, site: SiteId) {
        self.with_books(|books| books.registry.hand_over(id, site));
    }

    /// The driver's usage against its budget, at the latest reading.
    pub(crate) fn pressure(&self) -> Option<Pressure> {
        let driver = self.with_books(|books| {
            books
                .sweeper
                .readings
                .latest
                .as_ref()?
                .driver
                .as_ref()
                .ok()
                .copied()
        });
        let driver = driver.filter(|driver| driver.budget_bytes > 0)?;
        Some(Pressure::of(driver.usage_bytes, driver.budget_bytes))
    }

    /// Notes that the caller made something that takes hold of these resources.
    pub(crate) fn hold(
        &self,
        resources: impl Iterator<Item = Identity>,
        note: fn(&mut Holders, SiteId),
    ) {
        let mut resources = resources.peekable();
        let Some(site) = resources
            .peek()
            .and_then(|_| domain::site_here(self.domain))
        else {
            return;
        };
        self.with_books(|books| {
            for identity in resources {
                if let Some(holders) = books.registry.holders(identity) {
                    note(holders, site);
                }
            }
        });
    }

    pub(crate) fn transfer(&self, route: Route, bytes: u64) {
        let Some(site) = domain::site_here(self.domain) else {
            return;
        };
        self.with_books(|books| {
            if let Route::Upload(_) = route {
                books.unsubmitted_bytes = books.unsubmitted_bytes.saturating_add(bytes);
            }
            books
                .registry
                .transfer(site, Transfer { bytes, route }, now_ns());
        });
    }

    pub(crate) fn submitted(&self) {
        self.with_books(|books| {
            books.registry.submissions += 1;
            books.unsubmitted_bytes = 0;
        });
    }

    /// Notes a creation that failed. Returns whether it is the first to run out of memory.
    pub(crate) fn fail(
        &self,
        label: Option<&str>,
        bytes: u64,
        cause: &str,
        out_of_memory: bool,
    ) -> bool {
        let site = domain::site_here(self.domain);
        self.with_books(|books| {
            books.failed += 1;
            let first = out_of_memory && !books.failures.iter().any(|it| it.out_of_memory);
            if first || books.failures.len() < LISTED_FAILURES {
                books.failures.push(Failure {
                    site,
                    label: label::kept(label.unwrap_or_default()).to_owned(),
                    bytes,
                    time_ns: now_ns(),
                    out_of_memory,
                    cause: cause
                        .split_whitespace()
                        .take(80)
                        .collect::<Vec<_>>()
                        .join(" "),
                });
            }
            first
        })
    }

    /// Sweeps now. The caller has the device.
    pub(crate) fn memory(&self) -> GpuMemory {
        self.with_books(|books| self.sweep_with(books, Some(&*self.probe), Occasion::Asked))
    }

    /// Sweeps from a thread that may not have the device, waiting at most so long for the lock.
    pub(super) fn sweep_from_outside(&self, occasion: Occasion, patience: Duration) {
        // Declared first, so that a device whose last reference this is drops after the lock.
        let device = self.probe.hold();
        let Some(mut books) = locks::try_lock(&self.books, patience) else {
            return;
        };
        let finished = books.sweeper.device_dropped && books.registry.len() == 0;
        if !finished
            && books
                .sweeper
                .allows(occasion, books.registry.len(), now_ns())
        {
            self.sweep_with(&mut books, device.as_ref().map(|_| &*self.probe), occasion);
        }
    }

    /// `None` if the lock is not to be had, as in a forked child.
    pub(super) fn describe(&self, patience: Duration) -> Option<Device> {
        let books = locks::try_lock(&self.books, patience)?;
        let readings = &books.sweeper.readings;
        Some(Device {
            domain: self.domain,
            adapter: self.adapter.clone(),
            evidence: self.evidence,
            dropped: books.sweeper.device_dropped,
            latest: readings.latest.clone(),
            fullest: readings.fullest.clone(),
            most_fragmented: readings.most_fragmented.clone(),
            most_staging: books.sweeper.most_staging,
            failures: books.failures.clone(),
            failed: books.failed,
            ..books.registry.describe()
        })
    }

    /// False if it is too soon for that.
    fn sweep(&self, books: &mut Books, occasion: Occasion) -> bool {
        let is_allowed = books
            .sweeper
            .allows(occasion, books.registry.len(), now_ns());
        if is_allowed {
            self.sweep_with(books, Some(&*self.probe), occasion);
        }
        is_allowed
    }

    fn sweep_with(&self, books: &mut Books, probe: Option<&dyn Probe>, why: Occasion) -> GpuMemory {
        books
            .sweeper
            .sweep(&mut books.registry, probe, self.domain, why)
    }

    fn with_books<R>(&self, work: impl FnOnce(&mut Books) -> R) -> R {
        internal(|| work(&mut locks::lock(&self.books)))
    }
}

impl Books {
    fn new(name_usage: NameUsage) -> Self {
        Self {
            registry: Registry::new(name_usage),
            sweeper: Sweeper::default(),
            read_peak_bytes: 0,
            unsubmitted_bytes: 0,
            highs: (0, 0),
            failures: Vec::new(),
            failed: 0,
        }
    }
}
