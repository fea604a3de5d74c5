//! `report.html`: one file that holds a profile's figures as JSON, and the scripts that show them.

mod data;
mod document;
mod flames;
mod functions;
mod gpu;
mod histograms;
mod holders;
mod resident;
mod sites;
mod symbols;

use memprof_runtime::internal;

use crate::profile::{Error, Profile};

impl Profile {
    /// The report as one HTML page that works offline: findings, a timeline, flamegraphs,
    /// histograms and tables.
    ///
    /// ```no_run
    /// let profile = memprof::Profile::open("memprof-out/latest")?;
    /// std::fs::write("report.html", profile.report_html()?)?;
    /// # Ok::<(), memprof::Error>(())
    /// ```
    pub fn report_html(&self) -> Result<String, Error> {
        internal(|| html(self))
    }
}

pub(super) fn html(profile: &Profile) -> Result<String, Error> {
    Ok(document::around(&data::page(profile))?)
}
