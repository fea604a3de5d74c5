//! The profile: a raw snapshot, the process that it came from, and the names of its frames.
//!
//! The types here are stored field by field, in order. A new field or variant goes last, and a new
//! field takes `#[serde(default)]`.

pub(crate) mod calls;
mod error;
mod file;
mod frame_filter;
pub(crate) mod gpu;
mod limits;
mod locate;
pub(crate) mod managed;
mod mode;
pub(crate) mod names;
mod period;
mod process;
mod renumber;
pub(crate) mod resident;
pub(crate) mod schema;
pub(crate) mod system;
mod text;
pub(crate) mod types;
mod validate;
mod wrappers;

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use memprof_runtime::raw::{SiteId, Snapshot, StackId};
use memprof_runtime::{Tables, internal, with_large_stack};
use serde::Deserialize;

use calls::Calls;
pub use error::{Error, ErrorKind};
pub(crate) use file::write_atomically;
#[cfg(feature = "cli")]
pub use locate::__locate;
pub(crate) use locate::run_of;
pub use mode::Mode;
use names::{Files, Names, Symbol};
pub(crate) use period::Period;
pub(crate) use process::{Process, Reason};
#[cfg(feature = "render")]
pub(crate) use text::is_unprintable;
pub(crate) use text::{printable, shortened};

/// Declares [`Profile`] with the parts that follow the names in a file. A new part is one more
/// line, at the end, and a file that ends before it has its default.
macro_rules! profile {
    ($($part:ident: $type:ty,)*) => {
        /// Everything that memprof knew about a program at one moment. Every view is made from it alone.
        ///
        /// Function names are looked up when they are first needed.
        ///
        /// ```no_run
        /// let profile = memprof::Profile::open("memprof-out/latest")?;
        /// print!("{}", profile.report());
        /// # Ok::<(), memprof::Error>(())
        /// ```
        pub struct Profile {
            pub(crate) recording: Snapshot,
            pub(crate) process: Process,
            pub(crate) gpu: gpu::Gpu,
            $(pub(crate) $part: $type,)*
            /// The part of the run that is looked at. It is not stored.
            pub(crate) period: Period,
            /// Whether this process recorded it, so that its addresses are ours.
            recorded_here: bool,
            /// The texts that name the helpers at which stacks are cut.
            pub(crate) wrappers: Vec<String>,
            names: OnceLock<Names>,
            calls: OnceLock<Calls>,
        }

        /// What a file holds, in order.
        #[derive(Default, Deserialize)]
        struct Contents {
            #[serde(with = "schema::Stored")]
            recording: Snapshot,
            process: Process,
            gpu: gpu::Gpu,
            names: Option<Names>,
            $(#[serde(default)] $part: $type,)*
        }

        impl Profile {
            fn with(Contents { recording, process, gpu, names, $($part),* }: Contents, recorded_here: bool) -> Self {
                let names = names.map(OnceLock::from).unwrap_or_default();
                Self { recording, process, gpu, $($part,)* period: Period::default(), recorded_here, wrappers: Vec::new(), names, calls: OnceLock::new() }
            }

            /// With `tables`, the recording is an outline.
            pub(crate) fn encode(&self, names: Option<&Names>, tables: Option<&Tables>) -> Result<Vec<u8>, Error> {
                let recording = schema::Recording(&self.recording, tables);
                with_large_stack(|| file::encode(&(recording, &self.process, &self.gpu, names, $(&self.$part),*)))
            }

            /// A copy of what is stored, without the names.
            pub(crate) fn unnamed_copy(&self) -> Self {
                let (recording, process, gpu) = (self.recording.clone(), self.process.clone(), self.gpu.clone());
                Self::with(Contents { recording, process, gpu, names: None, $($part: self.$part.clone()),* }, self.recorded_here)
            }
        }
    };
}

profile! {
    managed: managed::Managed,
    resident: resident::ResidentSet,
}

impl Profile {
    /// A profile of this process.
    pub(crate) fn new(recording: Snapshot, process: Process) -> Self {
        let mut profile = Self::with(Contents::default(), true);
        (profile.recording, profile.process) = (recording, process);
        profile
    }

    /// Reads a profile. `path` is its file, a run's folder (the newest profile in it is read), or
    /// the folder that holds the runs (its `latest` run is read).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        with_large_stack(|| {
            let file = locate::profile(path).map_err(|error| error.about(path))?;
            let opened = File::open(&file).map_err(Error::reading);
            opened
                .and_then(Self::read)
                .map_err(|error| error.about(&file))
        })
    }

    /// Reads the bytes that [`write`](Self::write) or [`save`](Self::save) wrote, to their end.
    // PERF: the decoder is a third of this crate's code. Being generic, it is compiled only by the
    // programs that read profiles, which few do.
    pub fn read(reader: impl Read) -> Result<Self, Error> {
        let unpacked = internal(|| file::unpack(reader))?;
        with_large_stack(move || {
            limits::check_counts(&unpacked)?;
            let contents = file::decode(&unpacked)?;
            limits::check_tables(&contents)?;
            validate::contents(&contents)?;
            Ok(Self::with(contents, false))
        })
    }

    /// Writes the profile with its function names, so that reading it needs no binary.
    /// The file is replaced in one step: a failure leaves what was there before.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        internal(|| self.store(path, Some(self.names()), None))
    }

    /// Writes the bytes that [`save`](Self::save) would put in a file.
    pub fn write(&self, mut out: impl Write) -> Result<(), Error> {
        Ok(out.write_all(&internal(|| self.encode(Some(self.names()), None))?)?)
    }

    /// Without `names` the file has addresses and build ids only, and no symboliser is loaded.
    pub(crate) fn store(
        &self,
        path: &Path,
        names: Option<&Names>,
        tables: Option<&Tables>,
    ) -> Result<(), Error> {
        let stored = self
            .encode(names, tables)
            .and_then(|bytes| Ok(write_atomically(path, &bytes)?));
        stored.map_err(|error| error.about(path))
    }

    /// Takes function names from `binary`: the unstripped twin of the profiled program, or of one
    /// of its libraries. A file with another build id is refused.
    pub fn symbolize(&mut self, binary: impl AsRef<Path>) -> Result<(), Error> {
        let binary = binary.as_ref();
        with_large_stack(|| {
            let names = names::with_binary(self, binary, self.names.get());
            self.set_names(names.map_err(|error| error.about(binary))?);
            Ok(())
        })
    }

    /// Shows every frame as `module+0xoffset`, so that no view loads the symboliser.
    #[cfg(feature = "http")]
    pub(crate) fn leave_unnamed(&mut self) {
        self.set_names(names::resolve(self, Files::Skipped));
    }

    pub(crate) fn set_names(&mut self, names: Names) {
        (self.names, self.calls) = (names.into(), OnceLock::new());
    }

    pub(crate) fn names(&self) -> &Names {
        let files = if self.recorded_here {
            Files::Running
        } else {
            Files::Recorded
        };
        self.names
            .get_or_init(|| with_large_stack(|| names::resolve(self, files)))
    }

    /// The stacks as they are shown. All views share them.
    pub(crate) fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| {
            internal(|| Calls::new(&self.recording, self.names()).without(&self.wrappers))
        })
    }

    /// What a site is shown as. An unknown site has `[no stack]`.
    pub(crate) fn location(&self, site: SiteId) -> &Symbol {
        let site = self.recording.sites.get(site.index());
        let calls = self.calls();
        calls.symbol(calls.location(site.map_or(StackId::ROOT, |site| site.place.stack)))
    }

    /// `app::load (src/main.rs:12)`, fit for a terminal.
    pub(crate) fn describe_site(&self, site: SiteId) -> String {
        printable(&self.location(site).to_string()).into_owned()
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Profile")
            .field("process", &self.process)
            .field("mode", &self.recording.mode)
            .field("domains", &self.recording.domains)
            .finish_non_exhaustive()
    }
}
