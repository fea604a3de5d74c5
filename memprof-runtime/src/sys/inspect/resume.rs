//! Finishes a blocking call that the stop signal interrupted, so that it does not fail.
//!
//! `SA_RESTART` repeats most calls, but never sleeps, polls and socket calls with a time limit.
//! The handler makes those again itself, and hands the result to the interrupted code. Only there
//! can a sleep go on with the time that it has left: returning from a handler makes the kernel
//! forget it.

use super::tasks::Waiting;
use super::{call, memory, stop_signal};
use std::ffi::{c_long, c_void};

/// The kernel no longer knows which call a handler has interrupted. So the sender looks first,
/// and this is its note: the number, under a hash of the registers that it goes with.
pub(crate) fn note(waiting: &Waiting) -> usize {
    let words = waiting.arguments.iter().chain([&waiting.sp, &waiting.ip]);
    let hash = words.fold(0_usize, |hash, word| {
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    hash & !0xffff | waiting.number as u16 as usize
}

/// A call that is to be made again.
pub(crate) struct Resumption {
    /// The call that goes on with the wait.
    pub(crate) number: c_long,
    arguments: [usize; 6],
    /// The mask that the interrupted code has.
    mask: u64,
    result: *mut libc::greg_t,
}

impl Resumption {
    /// `None` unless the signal made a call fail that can be resumed.
    ///
    /// # Safety
    ///
    /// The arguments are those of a handler with `SA_SIGINFO`, which outlives the result.
    pub(crate) unsafe fn of(info: *mut libc::siginfo_t, context: *mut c_void) -> Option<Self> {
        use libc::{REG_R8, REG_R9, REG_R10, REG_RAX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI};
        let context = context.cast::<libc::ucontext_t>();
        // SAFETY: the caller vouches for both. The kernel's mask is the first word of the set.
        let (sent, registers, mask) = unsafe {
            let mask = (&raw const (*context).uc_sigmask).cast::<u64>().read();
            let sent = (*info).si_value().sival_ptr.addr();
            (sent, &mut (*context).uc_mcontext.gregs, mask)
        };
        let get = |name: libc::c_int| registers[name as usize] as usize;
        // The instruction of a system call leaves its own end in `rcx`.
        if get(REG_RAX) as isize != -libc::EINTR as isize || get(REG_RCX) != get(REG_RIP) {
            return None;
        }
        let mut waiting = Waiting {
            number: (sent & 0xffff) as c_long,
            arguments: [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(get),
            sp: get(libc::REG_RSP),
            ip: get(REG_RIP),
        };
        if note(&waiting) != sent {
            waiting.number = number_in_code(waiting.ip)?;
        }
        Some(Self {
            number: continuation(&waiting)?,
            arguments: waiting.arguments,
            mask,
            result: &raw mut registers[REG_RAX as usize],
        })
    }

    /// Waits on, open to the program's own signals. If one came meanwhile, the call has failed
    /// as it would have without memprof.
    pub(crate) fn finish(&self) {
        if stop_signal::is_handler_due(!self.mask & !stop_signal::BIT) {
            return;
        }
        let blocked = stop_signal::set_mask(self.mask | stop_signal::BIT);
        // SAFETY: the program made this call with these arguments, and has not seen it return.
        // `result` is in the handler's context, as `of` was promised.
        unsafe { *self.result = call(self.number, self.arguments) as libc::greg_t };
        stop_signal::set_mask(blocked);
    }
}

/// For a call that began after the sender looked: the C library's `mov eax, N` and `syscall`.
fn number_in_code(ip: usize) -> Option<c_long> {
    let mut code = [0];
    memory::copy(ip.checked_sub(8)?, &mut code);
    match code[0].to_le_bytes() {
        [_, 0xb8, low, high, 0, 0, 0x0f, 0x05] => Some(u16::from_le_bytes([low, high]).into()),
        _ => None,
    }
}

/// `pselect` gets its mask through a pointer to a pointer.
fn has_mask(address: usize) -> bool {
    let mut mask = [0];
    memory::copy(address, &mut mask);
    mask[0] != 0
}

/// The call that goes on with this one.
#[expect(non_upper_case_globals, reason = "they are the C library's names")]
fn continuation(
    &Waiting {
        number, arguments, ..
    }: &Waiting,
) -> Option<c_long> {
    use libc::*;
    match number {
        SYS_clock_nanosleep if arguments[1] as c_int & TIMER_ABSTIME != 0 => Some(number),
        SYS_nanosleep | SYS_clock_nanosleep | SYS_poll | SYS_futex | SYS_restart_syscall => {
            Some(SYS_restart_syscall)
        }
        // These wait for a signal without a race, in a loop. The failure may be that signal's.
        SYS_ppoll if arguments[3] != 0 => None,
        SYS_epoll_pwait if arguments[4] != 0 => None,
        SYS_pselect6 if has_mask(arguments[5]) => None,
        // The time that is left is not known. Event loops expect the failure, and would be late
        // for their timers if the wait began anew.
        SYS_epoll_wait | SYS_epoll_pwait => ((arguments[3] as c_int) < 0).then_some(number),
        // These have counted their time limit down, or have none.
        SYS_select | SYS_pselect6 | SYS_ppoll | SYS_pause | SYS_msgrcv | SYS_msgsnd | SYS_semop => {
            Some(number)
        }
        // These begin their time limit anew, once.
        SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_recvmmsg | SYS_write
        | SYS_writev | SYS_sendto | SYS_sendmsg | SYS_sendmmsg | SYS_sendfile | SYS_accept
        | SYS_accept4 | SYS_connect | SYS_rt_sigtimedwait | SYS_semtimedop => Some(number),
        _ => None,
    }
}
