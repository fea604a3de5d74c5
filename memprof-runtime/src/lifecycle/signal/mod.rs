//! Signals: those that ask for a dump, and those that end the process after a report.
//!
//! A handler never writes a profile. It wakes the background thread and, if the signal is fatal,
//! holds the interrupted thread until that is done, so that the program cannot run on:
//!
//! ```text
//! handler      ENDING = signal, ring ─── hold ─────────────────────── die of the signal
//! background                  └─ ending() ─ report ─ finish_ending() ─┘
//! ```

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod abort_stack;
mod action;
pub(super) mod repeat;

pub use repeat::note_background_thread;

use super::signal_names::Signal;
use crate::lifecycle::alarm;
use crate::record::thread::{Local, Owner};
use crate::sys;
use repeat::Interruption;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

/// `timeout` and process managers signal both a process and its group. That is one request.
const SAME_REQUEST_MS: u64 = 100;
/// How often the background thread is found asleep before the report counts as stuck on a lock.
const STUCK_AFTER_LOOKS: u32 = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// Set in `ENDING` once there is no report to wait for.
const FINISHED: u32 = 1 << 31;

/// The process that has a background thread. A forked child has none.
static SERVED_PID: AtomicU32 = AtomicU32::new(0);
/// The number of the signal that ends the process, or zero.
static ENDING: AtomicU32 = AtomicU32::new(0);
/// When it came, and the thread that it interrupted.
static ENDING_SINCE_MS: AtomicU64 = AtomicU64::new(0);
static HELD_THREAD: AtomicUsize = AtomicUsize::new(0);
/// That thread's `LAST_FAILURE`.
static FAILED_BYTES: AtomicUsize = AtomicUsize::new(0);
static LONGEST_MS: AtomicU64 = AtomicU64::new(0);
/// The number of the signal that asked for a dump, or zero.
static DUMP_REQUEST: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The size of the last allocation that failed on this thread, or zero.
    static LAST_FAILURE: Cell<usize> = const { Cell::new(0) };
}

impl Signal {
    fn number(self) -> c_int {
        match self {
            Self::Interrupt => libc::SIGINT,
            Self::Terminate => libc::SIGTERM,
            Self::Abort => libc::SIGABRT,
            Self::Hangup => libc::SIGHUP,
            Self::Quit => libc::SIGQUIT,
            Self::User1 => libc::SIGUSR1,
            Self::User2 => libc::SIGUSR2,
        }
    }

    fn numbered(number: u32) -> Option<Self> {
        let mut all = Self::ENDINGS.into_iter().chain(Self::FOR_DUMPS);
        all.find(|signal| signal.number() as u32 == number)
    }
}

/// Says that this process now has a background thread, which looks at [`ending`] and
/// [`take_dump_request`] whenever the alarm rings.
pub fn serve() {
    ENDING.store(0, SeqCst);
    ENDING_SINCE_MS.store(0, SeqCst);
    SERVED_PID.store(sys::pid(), SeqCst);
}

pub(super) fn is_served() -> bool {
    SERVED_PID.load(SeqCst) == sys::pid()
}

/// Lets a report of at most `longest` come between each of [`Signal::ENDINGS`] and the death of
/// the process, whenever the program leaves that signal at its default.
pub fn catch_endings(longest: Duration) {
    LONGEST_MS.store(longest.as_millis().min(u32::MAX.into()) as u64, SeqCst);
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    let handler = abort_stack::on_ending;
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    let handler = on_ending;
    action::stand_in_for_default(&Signal::ENDINGS.map(Signal::number), handler);
}

/// Makes `signal` ask for a dump. False if it is handled or ignored already.
pub fn catch_dump_requests(signal: Signal) -> bool {
    action::replace_default(signal.number(), on_dump_request)
}

/// The signal that has asked for a dump since the last call.
pub fn take_dump_request() -> Option<Signal> {
    Signal::numbered(DUMP_REQUEST.swap(0, SeqCst))
}

/// The signal that is waiting for a report. [`finish_ending`] must follow.
pub fn ending() -> Option<Signal> {
    Signal::numbered(ENDING.load(SeqCst)).filter(|_| is_served())
}

/// Notes the size for an abort that may follow. A program that survives loses nothing by it.
#[cold]
pub fn note_failed_allocation(bytes: usize) {
    LAST_FAILURE.set(bytes);
}

/// The size of the last allocation that failed on the thread that [`ending`] interrupted.
pub fn failed_allocation() -> Option<u64> {
    Some(FAILED_BYTES.load(SeqCst) as u64).filter(|&bytes| bytes > 0)
}

/// Says that the report is written. A signal that was waiting ends the process now, and a later
/// one at once.
pub fn finish_ending() {
    let number = ENDING.fetch_or(FINISHED, SeqCst) & !FINISHED;
    if number != 0 && is_served() {
        // The held thread goes first, so that a core file shows it as the cause.
        sys::wake(&ENDING);
        std::thread::sleep(Duration::from_secs(1));
        action::die_of(number as c_int);
    }
}

/// Keeps an exiting thread from giving the process another ending than the signal's.
pub fn hold_if_ending() {
    if ENDING.load(SeqCst) & !FINISHED != 0 && is_served() {
        hold(&Interruption::default());
    }
}

extern "C" fn on_dump_request(number: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    DUMP_REQUEST.store(number as u32, SeqCst);
    alarm::ring();
}

extern "C" fn on_ending(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(flags) = action::stand_in_flags(number) else {
        // The program's handler has called the one that was there before it.
        return;
    };
    let is_abort = number == libc::SIGABRT;
    if !is_served() || (is_abort && Local::get().owner() == Owner::Memprof) {
        return action::die_of(number);
    }
    if sys::pid() == 1 && !is_abort {
        // The first process of a container does not die of a signal that it has no handler for.
        return on_dump_request(number, info, context);
    }
    _ = ENDING_SINCE_MS.compare_exchange(0, now_ms(), SeqCst, SeqCst);
    if is_abort {
        FAILED_BYTES.store(LAST_FAILURE.get(), SeqCst);
    }
    // `signal` puts a handler back without its flags.
    let interruption = if flags & libc::SA_SIGINFO as c_int != 0 && !is_abort && !info.is_null() {
        // SAFETY: with that flag, the kernel fills both in.
        unsafe { Interruption::new(info, context) }
    } else {
        Interruption::default()
    };
    // SAFETY: the call has no effect.
    let thread = unsafe { libc::pthread_self() } as usize;
    match ENDING.compare_exchange(0, number as u32, SeqCst, SeqCst) {
        Ok(_) => {
            HELD_THREAD.store(thread, SeqCst);
            alarm::ring();
        }
        Err(FINISHED) => return action::die_of(number),
        // Threads often fail together, and the first one's profile serves them all.
        Err(_) if is_abort || interruption.is_repeat() => {}
        Err(_) if waited_ms() >= SAME_REQUEST_MS => return action::die_of(number),
        Err(_) if HELD_THREAD.load(SeqCst) == thread => return,
        Err(_) => {}
    }
    let has_context = flags & libc::SA_SIGINFO as c_int != 0;
    let context = if has_context {
        context
    } else {
        std::ptr::null_mut()
    };
    // SAFETY: with that flag, the kernel fills the context in.
    unsafe { crate::snapshot::scan::while_interrupted(context, || hold(&interruption)) }
}

/// Waits for the report and dies. It returns if the `interruption` will be repeated.
fn hold(interruption: &Interruption) {
    let mut found_asleep = 0;
    loop {
        let ending = ENDING.load(SeqCst);
        let number = (ending & !FINISHED) as c_int;
        if ending & FINISHED != 0 {
            return action::die_of(number);
        }
        if waited_ms() >= LONGEST_MS.load(SeqCst) {
            sys::write_stderr("memprof: gave up on the report; MEMPROF_SIGNAL_WAIT sets when\n");
            return action::die_of(number);
        }
        if found_asleep >= STUCK_AFTER_LOOKS && interruption.repeat_soon() {
            return;
        }
        sys::keeping_errno(|| {
            sys::wait(&ENDING, ending, BETWEEN_LOOKS);
            found_asleep += u32::from(repeat::is_background_thread_asleep());
        });
    }
}

fn waited_ms() -> u64 {
    now_ms().saturating_sub(ENDING_SINCE_MS.load(SeqCst))
}

/// Unlike std's clock, this one is sure to work in a handler.
fn now_ms() -> u64 {
    // SAFETY: all zeros is a valid `timespec`, and it is writable.
    let now = unsafe {
        let mut now: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
        now
    };
    now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000
}

/// Runs `write` so that passing the limit on file sizes is an error, not the program's death.
pub fn without_file_size_signal<R>(write: impl FnOnce() -> R) -> R {
    action::discarding(libc::SIGXFSZ, write)
}
