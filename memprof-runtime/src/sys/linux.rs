//! The calls that only Linux has.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

pub(crate) fn page_size() -> usize {
    // SAFETY: the call has no effect.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Gives the pages of a mapping back. They read as zeros afterwards.
///
/// # Safety
///
/// The range is empty or one whole result of `map`, and whoever still reads it expects zeros.
pub(crate) unsafe fn discard(start: *const u8, bytes: usize) {
    if bytes > 0 {
        // SAFETY: the caller vouches for the range.
        unsafe { libc::madvise(start.cast_mut().cast(), bytes, libc::MADV_DONTNEED) };
    }
}

/// PERF: large tables are read at random, and huge pages spare them most TLB misses and faults.
pub(crate) fn prefer_huge_pages(address: usize, bytes: usize) {
    if bytes >= 2 << 20 {
        // SAFETY: the advice changes no contents.
        unsafe {
            libc::madvise(
                ptr::without_provenance_mut(address),
                bytes,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// The bytes of the whole pages in a range that are not resident. `None` if it is not mapped.
pub(crate) fn absent_bytes(address: usize, bytes: usize) -> Option<u64> {
    let page = page_size();
    let (mut next, end) = (address.div_ceil(page), address.checked_add(bytes)? / page);
    let mut states = [0_u8; 1024];
    let mut absent = 0;
    while next < end {
        let states = &mut states[..(end - next).min(1024)];
        let start = ptr::without_provenance_mut(next * page);
        // SAFETY: `states` has a byte for each page, and the range itself is not touched.
        if unsafe { libc::mincore(start, states.len() * page, states.as_mut_ptr()) } != 0 {
            return None;
        }
        absent += states.iter().filter(|&state| state & 1 == 0).count();
        next += states.len();
    }
    Some((absent * page) as u64)
}

/// Whether the eight bytes at `address` can be read. The kernel tries, so a no is not a fault.
#[cfg(tuned_unwinder)]
pub(crate) fn is_readable(address: usize) -> bool {
    // SAFETY: the kernel reads the new mask and only then rejects the invalid first argument, so
    // the mask is never changed. The thread's errno is put back.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0_usize, 8_usize);
        address != 0 && errno.replace(before) == libc::EINVAL
    }
}

/// The addresses of the calling thread's own stack.
#[cfg(reads_stacks)]
pub(crate) fn stack_bounds() -> Option<std::ops::Range<usize>> {
    #[cfg(interposes)]
    (!super::interposer::is_under_foreign_locks()).then_some(())?;
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used only after the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let failed = libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        // musl gives only what the main thread has used so far. The kernel keeps far more free for it.
        let more = usize::from(cfg!(target_env = "musl") && is_main_thread())
            * (8_usize << 20).saturating_sub(size);
        (failed == 0).then(|| low.addr() - more..low.addr() + size)
    }
}

/// Where on the calling thread's `stack` a frame without unwind tables is the one that started the
/// thread. musl has no tables at all, and that frame lies just below what the thread was given.
#[cfg(tuned_unwinder)]
pub(crate) fn start_up_frames(stack: std::ops::Range<usize>) -> std::ops::Range<usize> {
    /// The frames of musl's start-up code.
    const FRAME_BYTES: usize = 256;
    /// Where `setenv` has moved the environment away, the most that it is taken to have filled.
    const ENVIRONMENT_BYTES: usize = 16 << 10;
    unsafe extern "C" {
        static mut environ: *const usize;
    }
    let below = |end: usize, bytes| end.saturating_sub(bytes)..stack.end;
    if !cfg!(target_env = "musl") {
        return 0..0;
    } else if !is_main_thread() {
        return below(stack.end, FRAME_BYTES);
    }
    // SAFETY: only the pointer is read.
    let variables = unsafe { (&raw const environ).read_volatile() }.addr();
    if !stack.contains(&variables) {
        return below(stack.end, ENVIRONMENT_BYTES);
    }
    // Below the variables lie a null, the arguments, and their count.
    let words = (stack.start..variables - size_of::<usize>()).step_by(size_of::<usize>());
    // SAFETY: the search stays among what the kernel put on the stack, since it ends at the count.
    let read = |address| unsafe { ptr::with_exposed_provenance::<usize>(address).read_volatile() };
    let count = words
        .rev()
        .enumerate()
        .find(|&(count, address)| read(address) == count);
    below(count.map_or(variables, |it| it.1), FRAME_BYTES)
}

/// Runs `handler` when the calling thread ends.
///
/// A key's destructor runs after those of Rust's thread-locals, and unlike theirs it is
/// registered without the dynamic loader's lock.
pub(crate) fn at_thread_exit(handler: fn()) {
    const NO_KEY: usize = usize::MAX;
    static KEY: AtomicUsize = AtomicUsize::new(NO_KEY);

    extern "C" fn destructor(handler: *mut c_void) {
        // SAFETY: the key's only values are the function pointers stored below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(handler)() }
    }

    if KEY.load(Relaxed) == NO_KEY {
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor's code stays loaded.
        if unsafe { libc::pthread_key_create(&mut key, Some(destructor)) } != 0 {
            return;
        }
        if KEY
            .compare_exchange(NO_KEY, key as usize, Relaxed, Relaxed)
            .is_err()
        {
            // SAFETY: the key is ours, and was never used.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
    // SAFETY: the key was made above and is never deleted.
    unsafe { libc::pthread_setspecific(KEY.load(Relaxed) as _, handler as *const c_void) };
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: the calls have no effect.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() }
}

pub(crate) fn name_own_thread() {
    // SAFETY: the name is a C string of fewer than 16 bytes.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"memprof".as_ptr()) };
}

/// Keeps the library that memprof is linked into loaded, since its thread and handlers outlive
/// any `dlclose`. For an executable this does nothing.
pub(crate) fn pin_own_module() {
    if cfg!(target_feature = "crt-static") || super::loader::own_module_is_executable() {
        return;
    }
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `info` is read only after success. With NOLOAD, `dlopen` runs no code.
    unsafe {
        if libc::dladdr(pin_own_module as *const c_void, info.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(info.assume_init().dli_fname, flags);
        }
    }
}

/// The resident set of the process.
pub fn resident_bytes() -> Option<u64> {
    let mut text = [0; 128];
    let length = super::read_file("/proc/self/statm".as_ref(), &mut text)?;
    let pages = std::str::from_utf8(&text[..length])
        .ok()?
        .split(' ')
        .nth(1)?;
    Some(pages.parse::<u64>().ok()? * page_size() as u64)
}

/// The CPU time of the calling thread.
pub fn thread_cpu_ns() -> u64 {
    // SAFETY: all zeros is a valid `timespec`, which the call may write to.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Sleeps until `wake` is called on `word`, `word` is not `seen`, or the time is up. It can also
/// return early.
pub(crate) fn wait(word: &AtomicU32, seen: u32, longest: Duration) {
    // SAFETY: all zeros is a valid `timespec`.
    let mut timeout: libc::timespec = unsafe { std::mem::zeroed() };
    timeout.tv_sec = longest.as_secs().min(3600) as _;
    timeout.tv_nsec = longest.subsec_nanos() as _;
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: both pointers are valid for the call.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            operation,
            seen,
            &raw const timeout,
        )
    };
}

/// Wakes whoever waits on `word`. It may be called from a signal handler.
pub(crate) fn wake(word: &AtomicU32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, i32::MAX) };
}

#[cfg(all(test, tuned_unwinder))]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_tells_what_is_readable() {
        let start = crate::sys::map(2 * page_size()).unwrap().as_ptr();
        let guard = start.wrapping_add(page_size());
        // SAFETY: the page is this test's own.
        let failed = unsafe { libc::mprotect(guard.cast(), page_size(), libc::PROT_NONE) };
        assert_eq!(failed, 0);
        let guard = guard.addr();
        assert!(is_readable(start.addr()) && is_readable(guard - 8));
        for address in [0, 8, guard - 4, guard, usize::MAX - 7] {
            assert!(!is_readable(address), "{address:#x}");
        }
    }
}
