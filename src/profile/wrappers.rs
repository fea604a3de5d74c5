//! The user's own helpers, whose callers are to be the sites.

use std::sync::OnceLock;

use memprof_runtime::internal;

use super::{Error, ErrorKind, Profile};

impl Profile {
    /// Names helpers of yours, so that their callers become the sites in every view and finding.
    ///
    /// A stack is cut at the first frame whose name or file contains `text`. It is an error if no
    /// frame does. The file that [`save`](Self::save) writes keeps whole stacks.
    ///
    /// ```no_run
    /// let mut profile = memprof::Profile::open("memprof-out/latest")?;
    /// profile.add_wrapper("app::new_buffer")?;
    /// print!("{}", profile.report());
    /// # Ok::<(), memprof::Error>(())
    /// ```
    pub fn add_wrapper(&mut self, text: &str) -> Result<(), Error> {
        internal(|| {
            if text.is_empty() || !self.names().symbols.iter().any(|it| it.contains(text)) {
                let why = format!("no frame's name or file contains the wrapper `{text}`");
                return Err(Error::new(ErrorKind::Unavailable, why));
            }
            self.wrappers.push(text.into());
            self.calls = OnceLock::new();
            Ok(())
        })
    }
}
