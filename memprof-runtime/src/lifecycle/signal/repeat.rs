//! When the report is stuck, lets the held thread run for a moment, and interrupts it again.
//!
//! A signal can catch a thread inside `malloc` or memprof, with a lock that the report needs. If
//! the thread was running and the signal came from outside, the same signal a little later is one
//! that the program could as well have got, and by then the lock is most likely free.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// The kernel's id of the background thread, or zero.
static BACKGROUND_THREAD: AtomicU32 = AtomicU32::new(0);

/// To be called by the background thread as it starts.
pub fn note_background_thread() {
    #[cfg(target_os = "linux")]
    crate::store::watch_for_stalls();
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no effect.
    BACKGROUND_THREAD.store(unsafe { libc::syscall(libc::SYS_gettid) } as u32, SeqCst);
}

/// Whether it waits for something other than a processor or a disk. False without `/proc`.
pub(crate) fn is_background_thread_asleep() -> bool {
    let (mut path, mut stat) = ([0_u8; 40], [0_u8; 40]);
    let thread = BACKGROUND_THREAD.load(SeqCst);
    _ = write!(&mut path[..], "/proc/self/task/{thread}/stat");
    // SAFETY: the path is shorter than its zeroed buffer, and `stat` is writable for its length.
    unsafe {
        let file = libc::open(path.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file >= 0 {
            libc::read(file, stat.as_mut_ptr().cast(), stat.len());
            libc::close(file);
        }
    }
    stat.windows(4).any(|part| part == b") S ")
}

/// What a handler knows of its signal and of the thread that it interrupted.
#[derive(Default)]
pub(super) struct Interruption {
    /// The signal, if it can be repeated unnoticed.
    repeatable: Option<c_int>,
    is_repeat: bool,
}

impl Interruption {
    /// Whether [`Self::repeat_soon`] brought it about.
    pub(super) fn is_repeat(&self) -> bool {
        self.is_repeat
    }

    /// If true, the handler is to return, and is soon called again on this thread.
    pub(super) fn repeat_soon(&self) -> bool {
        self.repeatable.is_some_and(signal_this_thread_soon)
    }

    /// # Safety
    ///
    /// The arguments are those of a running handler that was installed with `SA_SIGINFO`.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub(super) unsafe fn new(info: *mut libc::siginfo_t, context: *mut c_void) -> Self {
        // SAFETY: the caller vouches for both. Each kind of signal has a number where the
        // sender's id is.
        let (info, sender, registers) = unsafe {
            let context = context.cast::<libc::ucontext_t>();
            (&*info, (*info).si_pid(), &(*context).uc_mcontext.gregs)
        };
        let [result, next, after_call] =
            [libc::REG_RAX, libc::REG_RIP, libc::REG_RCX].map(|name| registers[name as usize]);
        // A system call that was waiting either fails, or is set back to be made again.
        let was_waiting = result == -i64::from(libc::EINTR) || after_call == next.wrapping_add(2);
        let is_repeat = info.si_code == libc::SI_TIMER;
        let is_from_outside = is_repeat || sender as u32 != crate::sys::pid();
        Self {
            repeatable: (is_from_outside && !was_waiting).then_some(info.si_signo),
            is_repeat,
        }
    }

    /// # Safety
    ///
    /// None is needed: nothing is read, and so nothing is repeated.
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    pub(super) unsafe fn new(_: *mut libc::siginfo_t, _: *mut c_void) -> Self {
        Self::default()
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn signal_this_thread_soon(number: c_int) -> bool {
    const SOON_NS: i64 = 100_000;
    // SAFETY: all zeros is valid for both structures, and each pointer is valid for its call.
    // The timer is never deleted, since the process is ending.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = number;
        event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
        let mut time: libc::itimerspec = std::mem::zeroed();
        time.it_value.tv_nsec = SOON_NS;
        let (clock, mut timer) = (libc::CLOCK_MONOTONIC, 0 as c_int);
        libc::syscall(
            libc::SYS_timer_create,
            clock,
            &raw const event,
            &raw mut timer,
        ) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const time, 0_usize) == 0
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn signal_this_thread_soon(_number: c_int) -> bool {
    false
}
