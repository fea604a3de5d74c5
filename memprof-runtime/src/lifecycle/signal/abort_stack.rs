//! Runs the handler of an abort on a stack of its own.
//!
//! After a stack overflow, std aborts from a handler that runs on a stack of 8 KiB. With AVX-512,
//! the kernel's two signal frames leave only a few hundred bytes of that.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[repr(align(16))]
struct Stack(UnsafeCell<[u8; 32 << 10]>);

// SAFETY: only the thread that has set `IN_USE` uses it.
unsafe impl Sync for Stack {}

static STACK: Stack = Stack(UnsafeCell::new([0; _]));
static IN_USE: AtomicBool = AtomicBool::new(false);

pub(super) extern "C" fn on_ending(
    number: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    if number != libc::SIGABRT || IN_USE.swap(true, SeqCst) {
        return super::on_ending(number, info, context);
    }
    // SAFETY: the stack is this thread's for now, and its end is aligned.
    unsafe { on_stack(number, info, context, STACK.0.get().add(1).cast()) };
    IN_USE.store(false, SeqCst);
}

/// Its unwind table leads a debugger back to the first stack.
///
/// # Safety
///
/// `top` is the end of a stack that nothing else uses, and is aligned to 16 bytes.
#[unsafe(naked)]
unsafe extern "C" fn on_stack(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void, top: *mut u8) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rcx",
        "call {handler}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        handler = sym super::on_ending,
    )
}
