//! Checks, as a method of [`Profile`].

use std::fmt;

use memprof_runtime::internal;

use super::words::caption;
use crate::profile::{Error, Profile};
pub use crate::query::check::Check;
use crate::query::check::{self, VerdictRow};
use crate::query::fairness;
use crate::query::view::View;

/// Whether a profile kept to its limits. Displayed, it is a table of every limit and figure.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict {
    identity: String,
    outcomes: Vec<VerdictRow>,
    notes: Vec<String>,
}

impl Profile {
    /// Holds the profile against limits.
    ///
    /// A broken limit is a [`Verdict`] that did not pass. It is an error if there is no limit, or
    /// if a domain, scope or figure is missing from the profile or the baseline.
    pub fn check(&self, check: &Check<'_>) -> Result<Verdict, Error> {
        internal(|| {
            let warnings = |(baseline, _)| fairness::warnings(baseline, self, false);
            let mut notes = check.baseline.map_or_else(Vec::new, warnings);
            notes.extend(caption::notes(&self.recording, &View::new(), []));
            Ok(Verdict {
                identity: caption::identity(self),
                outcomes: check::outcomes(self, check)?,
                notes,
            })
        })
    }
}

impl Verdict {
    /// Whether every figure is at or under its limit.
    pub fn passed(&self) -> bool {
        self.outcomes.iter().all(VerdictRow::holds)
    }

    /// Each figure with its limit.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() -> Result<(), memprof::Error> {
    /// use memprof::{Check, Metric};
    ///
    /// let table = std::hint::black_box(vec![1_u8; 1 << 20]);
    /// let verdict = memprof::snapshot().check(&Check::new().max(Metric::Live, 1000))?;
    /// let row = &verdict.rows()[0];
    /// assert!(!row.holds() && row.measured() >= 1 << 20);
    /// # Ok(())
    /// # }
    /// ```
    pub fn rows(&self) -> &[VerdictRow] {
        &self.outcomes
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", self.identity)?;
        formatter.write_str(&internal(|| {
            super::text::check::text(&self.outcomes, &self.notes)
        }))
    }
}

/// For the `memprof` command, which reads sizes as the settings do. Not part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn __parse_size(text: &str) -> Option<u64> {
    crate::base::quantity::bytes(text)
}
