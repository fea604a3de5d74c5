//! What a heap scan needs from Linux on x86-64. None of it allocates or takes a lock, so all of
//! it works while other threads are stopped at any instruction.

pub(crate) mod context;
pub(crate) mod memory;
pub(crate) mod resume;
pub(crate) mod stop_signal;
pub(crate) mod tasks;

/// A system call that leaves `errno` alone. A failure is the negated error number.
///
/// # Safety
///
/// The arguments are what the call `number` takes.
unsafe fn call<const N: usize>(number: libc::c_long, arguments: [usize; N]) -> isize {
    let argument = |at: usize| arguments.get(at).copied().unwrap_or(0);
    let result;
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the rest.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// The address of a value that the kernel reads or writes.
fn address<T: ?Sized>(value: *const T) -> usize {
    value.expose_provenance()
}
