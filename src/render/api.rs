//! The views, as methods of [`Profile`].

use memprof_runtime::internal;

use crate::profile::Profile;
#[cfg(feature = "render")]
use crate::{
    profile::Error,
    query::{histogram::Histogram, view::View},
};

impl Profile {
    /// The report as text: totals, top sites, scopes and threads. Its layout may change.
    pub fn report(&self) -> String {
        internal(|| super::text::report(self))
    }
}

#[cfg(feature = "render")]
impl Profile {
    /// The report as JSON, with every row. A figure that was not measured is `null`.
    pub fn report_json(&self) -> Result<String, Error> {
        internal(|| super::json::pretty(&super::report::report(self)))
    }

    /// A flamegraph, as an SVG document of less than 2 MB.
    ///
    /// It fails, saying why, if the profile does not hold the figures that `view` asks for.
    pub fn flamegraph(&self, view: &View) -> Result<String, Error> {
        internal(|| super::svg::flamegraph::svg(self, view))
    }

    /// A histogram with percentiles, as an SVG document.
    ///
    /// It fails, saying why, if the profile does not hold the figures that `view` asks for.
    pub fn histogram(&self, of: Histogram, view: &View) -> Result<String, Error> {
        internal(|| super::svg::histogram::svg(self, of, view))
    }

    /// Writes one line for each stack, `host;app::main;app::load 4096`, with nothing merged away.
    pub fn write_folded(&self, view: &View, out: impl std::io::Write) -> Result<(), Error> {
        internal(|| super::export::folded::write(self, view, out))
    }
}
