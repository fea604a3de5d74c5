//! Comparing two profiles, as a method of [`Profile`].

use std::fmt;

use memprof_runtime::internal;
use serde::Serialize;

use crate::profile::{Error, Profile};
use crate::query::diff::Pair;
use crate::query::diff::resident::{self, PartDiff};
use crate::query::diff::rows::{self, DomainDiff};
use crate::query::figures::Metric;
use crate::query::grouping::By;
use crate::query::view::{View, unavailable};

/// What changed from one profile to another. Displayed, it is a table of the largest changes.
///
/// ```no_run
/// use memprof::{Profile, View};
///
/// let (old, new) = (Profile::open("before.memprof")?, Profile::open("after.memprof")?);
/// print!("{}", old.diff(&new, &View::new())?);
/// # Ok::<(), memprof::Error>(())
/// ```
pub struct Diff<'a> {
    old: &'a Profile,
    new: &'a Profile,
    view: View,
    domains: Vec<&'a str>,
}

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    by: &'static str,
    old: Run<'a>,
    new: Run<'a>,
    domains: Vec<DomainDiff<'a>>,
    resident_peak: Vec<PartDiff>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Run<'a> {
    program: &'a str,
    pid: u32,
    mode: &'static str,
    started_unix_ms: u64,
    taken_ns: u64,
}

impl Profile {
    /// Compares this profile with a later one. Sites are matched by name, so the two may come from
    /// different builds.
    ///
    /// It fails, saying why, if `view` asks for a domain or a figure that cannot be compared.
    pub fn diff<'a>(&'a self, new: &'a Self, view: &View) -> Result<Diff<'a>, Error> {
        internal(|| {
            let pair = Pair::new([self, new], view, Pair::domains([self, new], view)?);
            // Every profile has totals to compare, but not every profile has types or holders.
            let needed = matches!(view.by, By::Type | By::Holder | By::Label | By::Purpose);
            let absent = |domain: &&str| {
                let has_others = || pair.absent(domain, Metric::Allocated).is_none();
                let metric = view
                    .metric
                    .or(needed.then_some(Metric::Peak).filter(|_| !has_others()));
                pair.absent(domain, metric?)
            };
            match pair.domains.iter().map(absent).collect::<Option<Vec<_>>>() {
                Some(mut reasons) => {
                    reasons.dedup();
                    Err(unavailable(reasons.join("; ")))
                }
                None => Ok(Diff {
                    old: self,
                    new,
                    view: view.clone(),
                    domains: pair.domains,
                }),
            }
        })
    }
}

impl<'a> Diff<'a> {
    /// Made for each use, so that a `Diff` is only borrowed data, and safe to unwind past.
    fn pair(&self, view: &View) -> Pair<'a> {
        Pair::new([self.old, self.new], view, self.domains.clone())
    }

    /// Every change, domain by domain.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() -> Result<(), memprof::Error> {
    /// let old = memprof::snapshot();
    /// let table = std::hint::black_box(vec![1_u8; 1 << 20]);
    /// let new = memprof::snapshot();
    /// let domains = old.diff(&new, &memprof::View::new())?.domains();
    /// let live = domains[0].rows()[0].get(memprof::Metric::Live).unwrap();
    /// assert_eq!((live.old, live.new), (0, 1 << 20));
    /// # Ok(())
    /// # }
    /// ```
    pub fn domains(&self) -> Vec<DomainDiff<'a>> {
        internal(|| rows::table(&self.pair(&self.view)))
    }

    /// Every change, as JSON.
    pub fn json(&self) -> Result<String, Error> {
        internal(|| {
            let pair = self.pair(&self.view);
            let [old, new] = pair.sides.each_ref().map(|side| Run {
                program: &side.profile.process.program,
                pid: side.profile.process.pid,
                mode: side.recording().mode.name(),
                started_unix_ms: side.profile.process.started_unix_ms,
                taken_ns: side.recording().taken_ns,
            });
            let document = Document {
                schema_version: 1,
                by: self.view.by.name(),
                old,
                new,
                domains: rows::table(&pair),
                notes: super::text::diff::all_notes(&pair),
                resident_peak: resident::table(&pair),
            };
            super::json::pretty(&document)
        })
    }

    /// A differential flamegraph, as an SVG document: red grew, and blue shrank.
    pub fn flamegraph(&self) -> Result<String, Error> {
        internal(|| super::svg::diff::svg(&self.pair(&self.view.for_picture(self.new))))
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&internal(|| {
            super::text::diff::tables(&self.pair(&self.view))
        }))
    }
}

impl fmt::Debug for Diff<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Diff")
            .field("old", self.old)
            .field("new", self.new)
            .field("view", &self.view)
            .finish()
    }
}
