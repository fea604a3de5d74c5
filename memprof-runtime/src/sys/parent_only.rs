//! Keeps a socket from forked children, which would hold its port after the parent has gone.

use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The descriptor, and what it stood for: the program may close it and use the number again.
static SOCKET: OnceLock<(RawFd, Identity)> = OnceLock::new();

/// The device and the inode, whose types differ from system to system.
type Identity = (i128, i128);

/// Closes `socket` in the child of each `fork`, which must then neither use nor drop its owner.
/// Only the first call has an effect.
pub fn close_in_forked_children(socket: BorrowedFd<'_>) {
    let socket = socket.as_raw_fd();
    if identity(socket).is_some_and(|identity| SOCKET.set((socket, identity)).is_ok()) {
        super::in_forked_child(close);
    }
}

extern "C" fn close() {
    /// In a grandchild the number is another file's, and macOS gives every socket one identity.
    static IS_CLOSED: AtomicBool = AtomicBool::new(false);
    if let Some(&(socket, known)) = SOCKET.get()
        && !IS_CLOSED.swap(true, Relaxed)
        && identity(socket) == Some(known)
    {
        // SAFETY: it is still the socket that was handed in, and its owner leaves it alone here.
        unsafe { libc::close(socket) };
    }
}

fn identity(descriptor: RawFd) -> Option<Identity> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `status` is writable, and is read only after success.
    let status = unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init())
    }?;
    Some((status.st_dev.into(), status.st_ino.into()))
}
