//! A thread's registers, and running a function on another stack.

use std::arch::asm;
use std::ffi::c_void;

const GENERAL_REGISTERS: usize = 16;

/// Where a thread is, and every register that can hold a pointer.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Context {
    /// Just past an instruction of the innermost function, like a return address.
    pub(crate) ip: usize,
    pub(crate) sp: usize,
    pub(crate) fp: usize,
    /// The lowest address of the stack that is in use.
    pub(crate) stack_start: usize,
    /// Thread-locals lie just below it, and the C library's record of the thread above.
    pub(crate) thread_pointer: usize,
    pub(crate) registers: [usize; GENERAL_REGISTERS],
    /// Where the kernel has saved the vector registers, and where they end. Zeros if they are dead.
    pub(crate) vectors: [usize; 2],
}

impl Context {
    /// For a thread that is only known to wait in the kernel, with this stack pointer.
    pub(crate) const fn waiting(ip: usize, sp: usize) -> Self {
        Self {
            ip,
            sp,
            fp: 0,
            stack_start: sp,
            thread_pointer: 0,
            registers: [0; GENERAL_REGISTERS],
            vectors: [0; 2],
        }
    }

    /// That of the function which this is inlined into.
    #[inline(always)]
    pub(crate) fn here() -> Self {
        let mut kept = [0_usize; 6];
        let (ip, sp);
        // SAFETY: this copies the registers that calls preserve into `kept`, which has room.
        unsafe {
            asm!(
                "mov [rdi], rbp", "mov [rdi + 8], rbx", "mov [rdi + 16], r12",
                "mov [rdi + 24], r13", "mov [rdi + 32], r14", "mov [rdi + 40], r15",
                "lea rdx, [rip]", "mov rcx, rsp",
                in("rdi") kept.as_mut_ptr(), out("rdx") ip, out("rcx") sp,
                options(preserves_flags),
            );
        }
        let mut context = Self::waiting(ip, sp);
        context.registers[..kept.len()].copy_from_slice(&kept);
        (context.fp, context.thread_pointer) = (kept[0], thread_pointer());
        context
    }

    /// That of the code which a signal interrupted on this thread.
    ///
    /// # Safety
    ///
    /// `context` is the third argument of a running handler that was installed with `SA_SIGINFO`.
    pub(crate) unsafe fn interrupted(context: *const c_void) -> Self {
        /// A function that calls nothing may use this much below its stack pointer.
        const RED_ZONE: usize = 128;
        /// In the saved state: where the kernel gives its size, and where AVX-512's part ends.
        const SIZE_AT: usize = 480;
        const VECTOR_BYTES: usize = 2688;
        // SAFETY: the kernel has filled in the machine's part.
        let machine = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
        let general = machine.gregs.map(|it| it as usize);
        let names = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RCX];
        let [ip, sp, fp, after_call] = names.map(|name| general[name as usize]);
        let mut context = Self::waiting(ip + 1, sp);
        context
            .registers
            .copy_from_slice(&general[..GENERAL_REGISTERS]);
        // While `memmove` runs, a pointer can be in a vector register alone. In a system call,
        // what those hold is left over.
        // SAFETY: the kernel puts this pointer after the registers. musl's type has no name for it.
        let vectors = unsafe {
            std::ptr::from_ref(machine)
                .byte_add(size_of_val(&machine.gregs))
                .cast::<*const u8>()
                .read()
        };
        if !vectors.is_null() && ![ip, ip + 2].contains(&after_call) {
            // SAFETY: the state has at least 512 bytes.
            let bytes = unsafe { vectors.byte_add(SIZE_AT).cast::<u32>().read() } as usize;
            let start = vectors.expose_provenance();
            context.vectors = [start, start + bytes.clamp(512, VECTOR_BYTES)];
        }
        context.stack_start = sp.saturating_sub(RED_ZONE);
        (context.fp, context.thread_pointer) = (fp, thread_pointer());
        context
    }
}

pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: by the ABI, the first word of every thread's segment holds its own address.
    unsafe {
        asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags))
    };
    pointer
}

/// An address above every frame of the main thread: the kernel puts these bytes there.
pub(crate) fn main_stack_end() -> usize {
    // SAFETY: the call has no effect.
    unsafe { libc::getauxval(libc::AT_RANDOM) as usize & !7 }
}

/// Runs `work` with `stack` as its stack. A panic in it is swallowed.
pub(crate) fn on_stack(stack: &mut [u128], mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: &mut &mut dyn FnMut()) {
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    }

    // SAFETY: the new stack is ours and aligned to 16 bytes. `enter` does not unwind, and keeps
    // `r12`, from which the old stack pointer is put back.
    unsafe {
        asm!(
            "mov r12, rsp", "mov rsp, rsi", "call {enter}", "mov rsp, r12",
            enter = sym enter,
            in("rdi") &raw mut work, in("rsi") stack.as_mut_ptr_range().end, out("r12") _,
            clobber_abi("C"),
        );
    }
}
