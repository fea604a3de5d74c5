//! Sets what a signal does. Everything here may be called from a handler.
//!
//! Programs look at the handler that they replace: `ctrlc::try_set_handler` fails if there is one.
//! So on Linux the program's `sigaction` passes through [`interposer`], where the handler that
//! stands in for the default reads as the default, and asking for the default brings it back.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{mem, ptr};

pub(super) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The handler that stands in for the default, and a bit for each signal where it does.
static STAND_IN: AtomicUsize = AtomicUsize::new(0);
static STOOD_IN_FOR: AtomicU64 = AtomicU64::new(0);

#[cfg(all(reads_stacks, target_os = "linux", not(miri)))]
mod interposer {
    use super::*;

    type Sigaction =
        unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;

    // The symbol is weak, so that a program or a sanitizer with a `sigaction` of its own still
    // links and keeps it. Stable Rust can only say that in assembly.
    std::arch::global_asm!(
        ".ifndef sigaction",
        ".pushsection .text.sigaction,\"ax\",%progbits",
        ".weak sigaction",
        ".type sigaction,%function",
        ".p2align 2",
        "sigaction:",
        #[cfg(target_arch = "x86_64")]
        "jmp {interposed}",
        #[cfg(target_arch = "aarch64")]
        "b {interposed}",
        ".size sigaction,.-sigaction",
        ".popsection",
        ".endif",
        interposed = sym interposed,
    );

    /// # Safety
    ///
    /// As for `sigaction`.
    unsafe extern "C" fn interposed(
        number: c_int,
        mut new: *const libc::sigaction,
        old: *mut libc::sigaction,
    ) -> c_int {
        // SAFETY: the caller vouches that each pointer is null or valid.
        unsafe {
            if !(1..64).contains(&number) || STOOD_IN_FOR.load(SeqCst) >> number & 1 == 0 {
                return sigaction(number, new, old);
            }
            let stand_in = handled_by(STAND_IN.load(SeqCst));
            if !new.is_null() && (*new).sa_sigaction == libc::SIG_DFL {
                new = &stand_in;
            }
            let failed = sigaction(number, new, old);
            if failed == 0 && !old.is_null() && (*old).sa_sigaction == stand_in.sa_sigaction {
                old.write(default());
            }
            failed
        }
    }

    /// The `sigaction` that the program would have had: a preloaded library's, or the C library's.
    ///
    /// # Safety
    ///
    /// As for `sigaction`.
    #[inline(never)]
    pub(super) unsafe fn sigaction(
        number: c_int,
        new: *const libc::sigaction,
        old: *mut libc::sigaction,
    ) -> c_int {
        /// Looked up by the first call, which cannot be from a handler that this has installed.
        static NEXT: AtomicUsize = AtomicUsize::new(0);

        if NEXT.load(SeqCst) == 0 {
            let mut found = ptr::null();
            if !cfg!(target_feature = "crt-static") {
                // SAFETY: the name is a C string.
                found = unsafe { libc::dlsym(libc::RTLD_NEXT, c"sigaction".as_ptr()) };
            }
            // A shared musl hides that name.
            #[cfg(any(not(target_env = "musl"), target_feature = "crt-static"))]
            if found.is_null() {
                unsafe extern "C" {
                    fn __sigaction(
                        _: c_int,
                        _: *const libc::sigaction,
                        _: *mut libc::sigaction,
                    ) -> c_int;
                }
                found = __sigaction as *const c_void;
            }
            NEXT.store(found.expose_provenance(), SeqCst);
        }
        let next = ptr::with_exposed_provenance(NEXT.load(SeqCst));
        // SAFETY: both functions have this type, and the caller vouches for the arguments.
        unsafe { mem::transmute::<*const c_void, Sigaction>(next)(number, new, old) }
    }
}

#[cfg(not(all(reads_stacks, target_os = "linux", not(miri))))]
mod interposer {
    pub(super) use libc::sigaction;
}

fn default() -> libc::sigaction {
    // SAFETY: all zeros is the default action, with no flags and an empty mask.
    unsafe { mem::zeroed() }
}

/// Interrupted calls go on, and a second signal reaches a handler that has not returned.
fn handled_by(handler: usize) -> libc::sigaction {
    let mut action = default();
    action.sa_sigaction = handler;
    action.sa_flags = (libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_NODEFER) as _;
    action
}

/// Returns the action as it was.
fn exchange(number: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = default();
    // SAFETY: the pointers are null or valid, and the code of every handler stays loaded.
    unsafe { interposer::sigaction(number, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}

/// False if the signal is handled or ignored, which it then stays.
pub(super) fn replace_default(number: c_int, handler: Handler) -> bool {
    if exchange(number, None).sa_sigaction != libc::SIG_DFL {
        return false;
    }
    let old = exchange(number, Some(&handled_by(handler as usize)));
    if old.sa_sigaction != libc::SIG_DFL {
        // Another thread set it in between.
        exchange(number, Some(&old));
    }
    old.sa_sigaction == libc::SIG_DFL
}

/// Runs `handler` in place of the default action of these signals.
pub(super) fn stand_in_for_default(numbers: &[c_int], handler: Handler) {
    STAND_IN.store(handler as usize, SeqCst);
    for &number in numbers {
        STOOD_IN_FOR.fetch_or(1 << number, SeqCst);
        replace_default(number, handler);
    }
}

fn only(number: c_int) -> libc::sigset_t {
    // SAFETY: the set is writable, and the first call initialises it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, number);
        set
    }
}

/// Takes the signal's default action. It returns in the first process of a container.
pub(super) fn die_of(number: c_int) {
    exchange(number, Some(&default()));
    // SAFETY: the set is valid.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only(number), ptr::null_mut());
        libc::raise(number);
    }
}

/// Runs `work`, and drops the signal if `work` raises it on this thread.
pub(super) fn discarding<R>(number: c_int, work: impl FnOnce() -> R) -> R {
    let (set, mut before, mut pending) = (only(number), only(number), only(number));
    // SAFETY: the sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut before) };
    let result = work();
    // SAFETY: likewise. The signal is pending, so waiting for it returns at once.
    unsafe {
        if libc::sigismember(&before, number) == 0 {
            libc::sigpending(&mut pending);
            if libc::sigismember(&pending, number) == 1 {
                libc::sigwait(&set, &mut 0);
            }
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        }
    }
    result
}

/// The flags of the stand-in, if it is what the signal runs.
pub(super) fn stand_in_flags(number: c_int) -> Option<c_int> {
    let action = exchange(number, None);
    (action.sa_sigaction == STAND_IN.load(SeqCst)).then_some(action.sa_flags as _)
}
