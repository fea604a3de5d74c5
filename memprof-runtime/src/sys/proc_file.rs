//! A file of `/proc` that stays open for a while, in a program that may close any descriptor.

use std::fs::File;
use std::io::{self, Read};
use std::mem::ManuallyDrop;

/// It is only read by position, so if its number has become the program's, nothing is taken from
/// that file, and it is not closed.
pub(crate) struct ProcFile {
    file: ManuallyDrop<File>,
    identity: Option<(u64, u64)>,
    position: u64,
}

impl ProcFile {
    /// The calling thread's file of this name: the process's is empty once its main thread ends.
    pub(crate) fn open(name: &str) -> Option<Self> {
        cfg!(target_os = "linux").then_some(())?;
        let file = ManuallyDrop::new(File::open(format!("/proc/thread-self/{name}")).ok()?);
        Some(Self {
            identity: identity(&file),
            file,
            position: 0,
        })
    }

    pub(crate) fn read_at(&self, _position: u64, _into: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&*self.file, _into, _position);
        #[cfg(not(unix))]
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn identity(_file: &File) -> Option<(u64, u64)> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    #[cfg(unix)]
    return _file.metadata().ok().map(|it| (it.dev(), it.ino()));
    #[cfg(not(unix))]
    None
}

impl Read for ProcFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.read_at(self.position, into)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Drop for ProcFile {
    fn drop(&mut self) {
        if identity(&self.file) == self.identity {
            #[cfg(unix)]
            // SAFETY: the descriptor is still this file's, and is not used again.
            unsafe {
                libc::close(std::os::fd::AsRawFd::as_raw_fd(&*self.file));
            }
        }
    }
}
