//! The calls that every Unix has.

use super::PageFaults;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

/// Maps zeroed pages.
pub(crate) fn map(bytes: usize) -> Option<NonNull<u8>> {
    #[cfg(interposes)]
    let _shield = super::interposer::Shield::raise();
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: a new anonymous mapping overlaps nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, kind, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

pub(crate) fn pid() -> u32 {
    std::process::id()
}

/// The processor time of the process so far, less that of the calling thread.
pub(crate) fn cpu_ns_of_other_threads() -> Option<u64> {
    let read = |clock| {
        let mut time = MaybeUninit::uninit();
        // SAFETY: the call fills `time` if it succeeds.
        let time = unsafe {
            (libc::clock_gettime(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())
        }?;
        Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    };
    let own = read(libc::CLOCK_THREAD_CPUTIME_ID)?;
    Some(read(libc::CLOCK_PROCESS_CPUTIME_ID)?.saturating_sub(own))
}

/// Runs `handler` in the child after each `fork`.
pub(crate) fn in_forked_child(handler: extern "C" fn()) {
    // SAFETY: the handler's code stays loaded; see `pin_own_module`.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// A thread that std does not know of. One of std's would shift the program's thread ids.
pub(crate) struct Thread(libc::pthread_t);

impl Thread {
    /// Starts it with every signal blocked, so that the program's signals go to its own threads.
    ///
    /// # Safety
    ///
    /// `entry` may be called with `work` on another thread, until that is joined.
    pub(crate) unsafe fn start(
        entry: extern "C" fn(*mut c_void) -> *mut c_void,
        work: *mut c_void,
    ) -> Option<Self> {
        let mut attributes = MaybeUninit::uninit();
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let mut thread = MaybeUninit::uninit();
        // SAFETY: each value is initialised by the first call that gets it, and `thread` is read
        // only after success. The caller's signal mask is put back.
        unsafe {
            if libc::pthread_attr_init(attributes.as_mut_ptr()) != 0 {
                return None;
            }
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), 8 << 20);
            libc::sigfillset(all.as_mut_ptr());
            if libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr()) != 0 {
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
                return None;
            }
            let failed =
                libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), entry, work);
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            (failed == 0).then(|| Self(thread.assume_init()))
        }
    }

    /// Waits for the thread to end.
    pub(crate) fn join(self) {
        // SAFETY: the thread was neither joined nor detached, since this consumes its handle.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
    }
}

/// Whether a sandbox has refused the call that has just returned `result`.
fn is_refused(result: std::ffi::c_int) -> bool {
    let error = std::io::Error::last_os_error().raw_os_error();
    result < 0 && matches!(error, Some(libc::EPERM | libc::EACCES | libc::ENOSYS))
}

/// Writes to standard error without std's lock, which another thread may hold for ever. Gives up
/// if nobody reads the stream for a second.
pub fn write_stderr(text: &str) {
    // SAFETY: asking for a descriptor's flags has no effect.
    let flags = unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) };
    // A standard stream is inherited across `exec`. One that is not is a file of the program's,
    // which got the number after the stream was closed.
    if !is_refused(flags) && (flags < 0 || flags & libc::FD_CLOEXEC != 0) {
        return;
    }
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let mut stream = libc::pollfd {
            fd: libc::STDERR_FILENO,
            events: libc::POLLOUT,
            revents: 0,
        };
        // SAFETY: one valid entry is passed.
        let ready = unsafe { libc::poll(&mut stream, 1, 1000) };
        // Writing to a pipe without a reader would raise SIGPIPE.
        if (ready != 1 && !is_refused(ready))
            || stream.revents & (libc::POLLERR | libc::POLLHUP) != 0
        {
            return;
        }
        // A pipe that is ready takes this much without blocking.
        let part = &rest[..rest.len().min(512)];
        // SAFETY: `part` is readable for its length.
        let written = unsafe { libc::write(stream.fd, part.as_ptr().cast(), part.len()) };
        match usize::try_from(written) {
            Ok(written @ 1..) => rest = &rest[written..],
            _ => return,
        }
    }
}

/// The page faults of the process so far.
pub fn page_faults() -> Option<PageFaults> {
    let mut usage = MaybeUninit::uninit();
    // SAFETY: `usage` is writable, and is read only after success.
    let usage = unsafe {
        (libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())
    }?;
    Some(PageFaults {
        minor: usage.ru_minflt as u64,
        major: usage.ru_majflt as u64,
    })
}
