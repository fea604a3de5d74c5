//! Why a profile could not be read, written or viewed.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::{fmt, io};

use super::printable;

/// A failure, with one line that names its cause.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: Option<AssertUnwindSafe<io::Error>>,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such file, or the folder holds no profile.
    Missing,
    /// The file is empty.
    Empty,
    /// The file is something else.
    NotAProfile,
    /// The file ends early.
    CutShort,
    /// The checksum or the contents are wrong.
    Damaged,
    /// A newer memprof wrote the file.
    Newer,
    /// The profile is over the size limit.
    TooLarge,
    /// The binary is not one that the profile was recorded from, or it has no names.
    WrongBinary,
    /// The profile does not hold what was asked for.
    Unavailable,
    /// A threshold has an unknown name or a bad value.
    Threshold,
    /// Reading or writing failed.
    Io(io::ErrorKind),
    /// memprof's allocator is not installed, or is off.
    NotRecording,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref()).into_owned();
        Self {
            kind,
            message,
            source: None,
        }
    }

    fn caused_by(self, error: io::Error) -> Self {
        let source = Some(AssertUnwindSafe(error));
        Self { source, ..self }
    }

    /// Puts the file's name in front of the message.
    pub(crate) fn about(self, path: &Path) -> Self {
        let message = format!("{}: {}", printable(&path.to_string_lossy()), self.message);
        Self { message, ..self }
    }

    pub(crate) fn reading(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => {
                Self::new(ErrorKind::Missing, "no such file or folder").caused_by(error)
            }
            _ => error.into(),
        }
    }

    /// The cause, for programs.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    /// The operating system's error, where reading or writing failed.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.source.as_ref()?.0)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error.to_string()).caused_by(error)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Io(kind) => kind,
            ErrorKind::Missing => io::ErrorKind::NotFound,
            _ => io::ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}
