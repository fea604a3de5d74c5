//! Findings, as methods of [`Profile`].

use memprof_runtime::internal;

pub use super::finding::{Finding, FindingKind, Severity};
use super::thresholds::Thresholds;
use crate::profile::{Error, ErrorKind, Profile};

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
        internal(|| super::all(self))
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
