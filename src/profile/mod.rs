//! The profile: a raw snapshot, the process that it came from, and the names of its frames.

mod error;
mod file;
pub(crate) mod gpu;
mod process;
mod text;

use std::path::Path;

use memprof_runtime::raw::{SiteId, Snapshot};

pub use error::{Error, ErrorKind};
pub(crate) use file::write_atomically;
pub(crate) use process::{Process, Reason};
pub(crate) use text::{printable, shortened};

/// Everything that memprof knew about a program at one moment.
pub struct Profile {
    pub(crate) recording: Snapshot,
    pub(crate) process: Process,
    pub(crate) gpu: gpu::Gpu,
}

impl Profile {
    pub(crate) fn new(recording: Snapshot, process: Process) -> Self {
        Self {
            recording,
            process,
            gpu: gpu::Gpu::default(),
        }
    }

    /// Reads a profile.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (recording, process, gpu) = file::decode(std::fs::File::open(path)?)?;
        Ok(Self {
            recording,
            process,
            gpu,
        })
    }

    /// Writes the profile.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_without_names(path)
    }

    pub(crate) fn save_without_names(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let bytes = file::encode(&(&self.recording, &self.process, &self.gpu))?;
        Ok(write_atomically(path.as_ref(), &bytes)?)
    }

    pub(crate) fn describe_site(&self, site: SiteId) -> String {
        format!("site {}", site.0)
    }
}
