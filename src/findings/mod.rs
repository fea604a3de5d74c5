//! Findings: what is worth changing, with the evidence. A kind is a file, and a row in `kinds`.

mod callers;
mod causes;
mod churn;
pub(crate) mod finding;
mod gpu;
mod growth;
pub(crate) mod holders;
mod kinds;
mod large_future;
mod long_scratch;
mod needs;
mod pressure;
mod regrowth;
mod retention;
mod search;
mod small_blocks;
#[cfg(test)]
mod tests;
mod thresholds;
mod untouched;
mod unused;

use finding::Stake;
pub use finding::{Finding, Severity};
pub use kinds::FindingKind;
use kinds::KINDS;
pub(crate) use kinds::Thresholds;
pub(crate) use needs::coverage;
use search::Search;

use crate::profile::{Error, ErrorKind, Profile};
use crate::query::askers;
use memprof_runtime::internal;

impl Profile {
    /// What is worth changing, the most important first. A healthy program has none.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
    /// # fn main() {
    /// let mut log = Vec::new();
    /// for epoch in 0..8 {
    ///     log.push(vec![1_u8; 100_000]);
    ///     memprof::checkpoint(format!("epoch {epoch}"));
    /// }
    /// let findings = memprof::snapshot().findings();
    /// assert_eq!(findings[0].kind(), memprof::FindingKind::Growth);
    /// println!("{}\n{}", findings[0], findings[0].advice());
    /// # }
    /// ```
    pub fn findings(&self) -> Vec<Finding> {
        internal(|| all(self))
    }

    /// Changes the thresholds of this profile's findings, in every view and in the file that
    /// [`save`](Self::save) writes. Those not named stay as the run had them. After an error none
    /// has changed.
    ///
    /// ```
    /// let mut profile = memprof::snapshot();
    /// profile.set_thresholds("growth-bytes=1MiB, share=10%, churn=off")?;
    /// assert!(profile.set_thresholds("growth-bytes=plenty").is_err());
    /// # Ok::<(), memprof::Error>(())
    /// ```
    pub fn set_thresholds(&mut self, settings: &str) -> Result<(), Error> {
        internal(|| {
            let checked = Thresholds::default().apply(settings);
            checked.map_err(|why| Error::new(ErrorKind::Threshold, why))?;
            self.process.thresholds = format!("{},{settings}", self.process.thresholds);
            Ok(())
        })
    }
}

/// One for each cause, the most important first.
pub(crate) fn all(profile: &Profile) -> Vec<Finding> {
    let limits = &Thresholds::stored(&profile.process.thresholds);
    let askers = &askers::all(profile);
    let scans = &crate::query::holders::all(profile);
    let search = |kind: FindingKind| {
        (!limits.off.contains(&kind)).then(|| Search {
            profile,
            limits,
            askers,
            scans,
            row: &KINDS[kind as usize],
        })
    };
    let searches = KINDS.iter().filter_map(|row| search(row.kind));
    let mut findings = Vec::from_iter(searches.flat_map(|it| it.run()));
    // One lucky sample of a tiny block stands for tens of thousands.
    findings.retain(|it| it.standard_error <= Some(it.stake() / 2));
    findings.retain(|it| it.is_in(profile));
    causes::without_what_is_carved(profile, &mut findings);
    causes::without_gpu_bookkeeping(profile, &mut findings);
    let mut findings = holders::explain(profile, scans, findings);
    if let Some(search) = search(FindingKind::Growth) {
        growth::threads::explain(&search, &mut findings);
    }
    causes::one_for_each(findings)
}

/// Why this profile could not show growth, if the run was too short.
#[cfg(feature = "render")]
pub(crate) fn too_short_for_growth(profile: &Profile) -> Option<String> {
    growth::too_short(profile, &Thresholds::stored(&profile.process.thresholds))
}

/// The kinds that this profile could not show, as `kinds: why`.
#[cfg(feature = "render")]
pub(crate) fn not_looked_for(profile: &Profile) -> Vec<String> {
    coverage(profile).gaps
}
