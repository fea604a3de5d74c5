//! Where unwinding starts.

/// The registers that locate one frame.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    /// An address just past an instruction of the frame's function.
    pub(crate) ip: usize,
    /// The stack pointer.
    pub(crate) sp: usize,
    /// The frame pointer's register, whether or not the function uses it as one.
    pub(crate) fp: usize,
}

impl Registers {
    /// Runs `unwind` with the registers of the function that this is inlined into, and keeps that
    /// function's frame on the stack meanwhile.
    #[inline(always)]
    pub(crate) fn with<R>(unwind: impl FnOnce(Self) -> R) -> R {
        let result = unwind(Self::here());
        // With something left to do, the call above cannot become a jump out of this frame.
        std::hint::black_box(());
        result
    }

    #[inline(always)]
    fn here() -> Self {
        let (ip, sp, fp);
        #[cfg(tuned_unwinder)]
        // SAFETY: this only copies registers. The outputs are named so that none of them is `rbp`.
        unsafe {
            std::arch::asm!(
                "lea rdx, [rip]", "mov rcx, rsp", "mov r8, rbp",
                out("rdx") ip, out("rcx") sp, out("r8") fp,
                options(nomem, preserves_flags),
            );
        }
        #[cfg(not(tuned_unwinder))]
        {
            (ip, sp, fp) = (0, 0, 0);
        }
        Self { ip, sp, fp }
    }
}
