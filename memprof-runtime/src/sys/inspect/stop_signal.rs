//! The signal that stops a thread for a scan, and signal masks.

use super::tasks::{self, TaskId, Waiting};
use super::{address, call, memory};
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU32;

/// Few programs use it, debuggers pass it on, and by default it is ignored, as after an `exec`.
const SIGNAL: c_int = libc::SIGURG;
/// Its bit in a mask.
pub(crate) const BIT: u64 = 1 << (SIGNAL - 1);

/// It may unwind, since `pthread_cancel` does so through a wait that the handler has resumed.
pub(crate) type Handler = extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Makes `handler` the signal's. False if the program has a handler of its own.
pub(crate) fn install(handler: Handler) -> bool {
    // SAFETY: all zeros is a valid action, and the handler takes what `SA_SIGINFO` gives.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
        if ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction) {
            return action.sa_sigaction == handler as usize;
        }
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(SIGNAL, &action, std::ptr::null_mut()) == 0
    }
}

/// Sends the signal, with a `note` for the handler.
pub(crate) fn send(task: TaskId, note: usize) -> bool {
    let process = std::process::id() as usize;
    // A `siginfo_t`: the signal, the code, the sender and the value.
    let mut info = [0_usize; 16];
    info[..4].copy_from_slice(&[
        SIGNAL as usize,
        libc::SI_QUEUE as u32 as usize,
        process,
        note,
    ]);
    let arguments = [process, task as usize, SIGNAL as usize, address(&info)];
    // SAFETY: `info` is as large as the kernel expects.
    unsafe { call(libc::SYS_rt_tgsigqueueinfo, arguments) == 0 }
}

pub(crate) fn exists(task: TaskId) -> bool {
    // SAFETY: the signal zero is not sent.
    unsafe {
        call(
            libc::SYS_tgkill,
            [std::process::id() as usize, task as usize, 0],
        ) == 0
    }
}

pub(crate) fn send_to_this_thread() {
    send(tasks::current(), 0);
}

/// Whether the thread waits for the signal as one of its own, which its mask does not show.
pub(crate) fn is_awaited(waiting: &Waiting) -> bool {
    let mut set = [usize::MAX];
    waiting.number == libc::SYS_rt_sigtimedwait && {
        memory::copy(waiting.arguments[0], &mut set);
        set[0] as u64 & BIT != 0
    }
}

/// Sets this thread's mask, and returns the one before.
pub(crate) fn set_mask(mask: u64) -> u64 {
    let mut before = 0_u64;
    let how = libc::SIG_SETMASK as usize;
    // SAFETY: both masks have the kernel's size.
    unsafe {
        call(
            libc::SYS_rt_sigprocmask,
            [how, address(&mask), address(&raw mut before), 8],
        )
    };
    before
}

/// Whether one of these signals waits for this thread or its process, and has a handler.
pub(super) fn is_handler_due(signals: u64) -> bool {
    let mut pending = 0_u64;
    // SAFETY: the mask has the kernel's size.
    unsafe { call(libc::SYS_rt_sigpending, [address(&raw mut pending), 8]) };
    (0..64)
        .filter(|bit| (pending & signals) >> bit & 1 != 0)
        .any(|bit| {
            let mut action = [0_usize; 4];
            // SAFETY: nothing is changed, and `action` has the kernel's size.
            unsafe {
                call(
                    libc::SYS_rt_sigaction,
                    [bit + 1, 0, address(&raw mut action), 8],
                )
            };
            ![libc::SIG_DFL, libc::SIG_IGN].contains(&action[0])
        })
}

/// Sleeps while `word` is `value`, or less long. Unlike a sleep with a time limit, it leaves the
/// kernel's record of an interrupted call alone.
pub(crate) fn sleep_while(word: &AtomicU32, value: u32) {
    let operation = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: the word is valid for the call.
    unsafe { call(libc::SYS_futex, [address(word), operation, value as usize]) };
}
