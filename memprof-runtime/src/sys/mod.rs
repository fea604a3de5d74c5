//! Calls to the operating system. None of them uses the program's allocator, unless it says so.

#[cfg(not(any(unix, windows)))]
mod bare;
pub(crate) mod clock;
#[cfg(scans)]
pub(crate) mod inspect;
#[cfg(interposes)]
pub(crate) mod interposer;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub(crate) mod loader;
#[cfg(not(target_os = "linux"))]
mod not_linux;
#[cfg(not(unix))]
mod not_unix;
#[cfg(unix)]
mod parent_only;
pub(crate) mod perf_event;
pub(crate) mod proc_file;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(any(unix, windows)))]
pub use bare::*;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use not_linux::*;
#[cfg(not(unix))]
pub use not_unix::*;
#[cfg(unix)]
pub use parent_only::close_in_forked_children;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Whether anything can be recorded here. It takes a clock, threads and files.
pub const SUPPORTED: bool = cfg!(any(unix, windows));

/// The page faults of the process so far.
#[derive(Clone, Copy, Debug)]
pub struct PageFaults {
    /// Served from memory.
    pub minor: u64,
    /// Served from disk.
    pub major: u64,
}

/// Reads one environment variable, without std's lock and without allocating.
pub fn with_env<R>(_name: &std::ffi::CStr, read: impl FnOnce(Option<&[u8]>) -> R) -> R {
    #[cfg(any(unix, windows))]
    // SAFETY: the name ends in a zero, and a result that is not null is a C string. Changing the
    // environment beside a reader is the changer's undefined behaviour, as `set_var` says.
    unsafe {
        let value = libc::getenv(_name.as_ptr());
        if !value.is_null() {
            return read(Some(std::ffi::CStr::from_ptr(value).to_bytes()));
        }
    }
    read(None)
}

/// Runs `handler` when the process returns from `main` or, on Unix, calls `exit`.
pub fn at_exit(_handler: extern "C" fn()) -> bool {
    #[cfg(any(unix, windows))]
    // SAFETY: the handler's code stays loaded; see `pin_own_module`.
    return unsafe { libc::atexit(_handler) == 0 };
    #[cfg(not(any(unix, windows)))]
    false
}

/// Whether the main thread has ended, and every other but the caller. False without `/proc`.
pub fn is_last_thread() -> bool {
    let mut text = [0; 1024];
    let length =
        cfg!(target_os = "linux").then(|| read_file("/proc/self/stat".as_ref(), &mut text));
    // The fields follow the program's name, which can hold anything.
    let after_name = text[..length.flatten().unwrap_or(0)]
        .rsplit(|&byte| byte == b')')
        .next();
    let mut fields = after_name
        .unwrap_or_default()
        .split(|&byte| byte == b' ')
        .skip(1);
    // The main thread stays in the count, as a zombie.
    fields.next() == Some(b"Z") && fields.nth(16) == Some(b"2")
}

/// Reads as much of a file as fits, and returns its length.
///
/// The program may close descriptors that are not its own, as a daemon does. In a debug build,
/// dropping a `File` would then abort the process.
pub fn read_file(path: &std::path::Path, into: &mut [u8]) -> Option<usize> {
    use std::io::Read;
    let mut file = std::fs::File::open(path).ok()?;
    let length = file.read(into).ok();
    #[cfg(unix)]
    {
        let descriptor = std::os::fd::IntoRawFd::into_raw_fd(file);
        // If the read failed for that reason, the number may be the program's again by now.
        if length.is_some() || std::io::Error::last_os_error().raw_os_error() != Some(libc::EBADF) {
            // SAFETY: the descriptor has no other owner.
            unsafe { libc::close(descriptor) };
        }
    }
    length
}

/// Runs `wait` in the middle of code that may be about to read `errno`.
pub(crate) fn keeping_errno(wait: impl FnOnce()) {
    #[cfg(target_os = "linux")]
    // SAFETY: the location is this thread's own.
    unsafe {
        let before = *libc::__errno_location();
        wait();
        *libc::__errno_location() = before;
    }
    #[cfg(not(target_os = "linux"))]
    wait();
}

/// Keeps a write that an allocator's hook must see. The compiler takes `malloc` and Rust's allocator
/// for functions that read no memory, and would drop a flag that is only set around a call of them.
#[inline(always)]
pub(crate) fn hook_fence() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}

/// Runs `work` between two [`hook_fence`]s.
#[inline(always)]
pub(crate) fn fenced<R>(work: impl FnOnce() -> R) -> R {
    hook_fence();
    let result = work();
    hook_fence();
    result
}
