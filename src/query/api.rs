//! The rows of the tables, as the library gives them.

use memprof_runtime::internal;

use super::check::VerdictRow;
use super::diff::change::Change;
use super::diff::rows::{DiffRow, DomainDiff};
use super::domains::{self, DomainRow};
use super::figures::Metric;
use super::scopes::{self, ScopeRow};
use super::sites::{self, SiteRow};
use crate::profile::Profile;

impl Profile {
    /// The totals of each kind of memory. The host comes first.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() {
    /// drop(std::hint::black_box(vec![1_u8; 1 << 20]));
    /// let profile = memprof::snapshot();
    /// let host = &profile.totals()[0];
    /// assert_eq!(host.name(), "host");
    /// assert!(host.get(memprof::Metric::Peak) >= Some(1 << 20));
    /// # }
    /// ```
    pub fn totals(&self) -> Vec<DomainRow<'_>> {
        internal(|| domains::table(&self.recording))
    }

    /// The sites of each domain in turn, those with most of its peak first.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() {
    /// let table = std::hint::black_box(vec![1_u8; 1 << 20]);
    /// let profile = memprof::snapshot();
    /// let top = &profile.sites()[0];
    /// assert_eq!(top.get(memprof::Metric::Live), Some(1 << 20));
    /// println!("{} made the table", top.function());
    /// # }
    /// ```
    pub fn sites(&self) -> Vec<SiteRow<'_>> {
        internal(|| sites::of_all_domains(self))
    }

    /// The scopes, those that allocated most on the host first.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() {
    /// for _ in 0..3 {
    ///     let _scope = memprof::scope("load");
    ///     std::hint::black_box(vec![1_u8; 1000]);
    /// }
    /// let profile = memprof::snapshot();
    /// let load = &profile.scopes()[0];
    /// assert_eq!((load.name(), load.calls(), load.call_peak_bytes()), ("load", 3, 1000));
    /// assert_eq!(load.get("host", memprof::Metric::Allocated), Some(3000));
    /// # }
    /// ```
    pub fn scopes(&self) -> Vec<ScopeRow<'_>> {
        internal(|| scopes::table(self))
    }
}

impl DomainRow<'_> {
    /// Such as `host` or `gpu:0`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// One of its totals. The peak and the live bytes are absent if memprof cannot see its frees.
    pub fn get(&self, metric: Metric) -> Option<u64> {
        Some(self.bounded(metric)?.0)
    }
}

impl SiteRow<'_> {
    /// The kind of memory.
    pub fn domain(&self) -> &str {
        self.domain
    }

    /// The innermost function of the user's own code, or the nearest thing to one.
    pub fn function(&self) -> &str {
        &self.location.function
    }

    /// Its file, where the program has debug info.
    pub fn file(&self) -> Option<&str> {
        self.location.file.as_deref()
    }

    /// The line in that file.
    pub fn line(&self) -> Option<u32> {
        self.location.line
    }

    /// The type of most of its bytes, such as `Vec<app::Order>`, where the program has debug info.
    pub fn block_type(&self) -> Option<&str> {
        self.block_type.as_deref()
    }

    /// One of its figures, if that was measured.
    pub fn get(&self, metric: Metric) -> Option<u64> {
        self.figures.get(metric)
    }

    /// A bound on the standard error of a figure, if that is an estimate from samples.
    pub fn standard_error(&self, metric: Metric) -> Option<u64> {
        self.figures.error(metric)
    }
}

impl ScopeRow<'_> {
    /// The name of the scope.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The calls that began.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The most that one call held on the host.
    pub fn call_peak_bytes(&self) -> u64 {
        self.call_peak_bytes
    }

    /// One of its figures in a domain, with its children. [`Metric::Peak`] is its share of the
    /// domain's peak. It is absent if it was not measured, or if the scope never used the domain.
    pub fn get(&self, domain: &str, metric: Metric) -> Option<u64> {
        self.figures(domain)?.get(metric)
    }

    /// A bound on the standard error of a figure, if that is an estimate from samples.
    pub fn standard_error(&self, domain: &str, metric: Metric) -> Option<u64> {
        self.figures(domain)?.error(metric)
    }
}

impl DomainDiff<'_> {
    /// Such as `host` or `gpu:0`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The change of one of its totals, if both profiles have that. The view's filters do not apply.
    pub fn get(&self, metric: Metric) -> Option<Change> {
        self.totals.get(metric)
    }

    /// The rows in which anything changed, those whose share of the peak changed most first.
    pub fn rows(&self) -> &[DiffRow] {
        &self.rows
    }
}

impl DiffRow {
    /// The name of the function, or of whatever else the view groups by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The function's file, where the program has debug info.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The row's lines in the new profile or, if it is not in that, in the old one.
    pub fn lines(&self) -> &[u32] {
        match &self.new_lines[..] {
            [] => &self.old_lines,
            lines => lines,
        }
    }

    /// The change of one figure, if both profiles have that.
    pub fn get(&self, metric: Metric) -> Option<Change> {
        self.changes.get(metric)
    }
}

impl VerdictRow {
    /// The kind of memory.
    pub fn domain(&self) -> &str {
        &self.domain
    }

    /// The scope, unless the limit is for the domain's totals.
    pub fn scope(&self) -> Option<&str> {
        self.scope.as_deref()
    }

    /// Which figure was held against the limit.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The figure.
    pub fn measured(&self) -> u64 {
        self.measured.value
    }

    /// The limit, as it was given or as it follows from the baseline.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Whether the figure is at or under the limit.
    pub fn holds(&self) -> bool {
        self.measured.value <= self.limit
    }
}
