//! The exports, as methods of [`Profile`].

use std::io::Write;

use memprof_runtime::internal;

use super::{dhat, perfetto, pprof};
use crate::profile::{Error, Profile};
use crate::query::view::View;

impl Profile {
    /// Writes one domain, by default the host, as a gzipped pprof profile.
    ///
    /// It holds all four figures; the view's metric is the one that readers show first.
    ///
    /// ```no_run
    /// use memprof::{Profile, View};
    ///
    /// let profile = Profile::open("memprof-out/latest")?;
    /// profile.write_pprof(&View::new(), std::fs::File::create("heap.pb.gz")?)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn write_pprof(&self, view: &View, out: impl Write) -> Result<(), Error> {
        internal(|| pprof::write(self, view, pprof::Audience::Person, out))
    }

    /// Writes one domain, by default the host, as JSON for valgrind's DHAT viewer.
    pub fn write_dhat(&self, view: &View, out: impl Write) -> Result<(), Error> {
        internal(|| dhat::write(self, view, out))
    }

    /// Writes the timeline, the checkpoints and the live bytes of the largest sites as JSON trace
    /// events, which Perfetto shows as counter tracks.
    pub fn write_perfetto(&self, view: &View, out: impl Write) -> Result<(), Error> {
        internal(|| perfetto::write(self, view, out))
    }
}
