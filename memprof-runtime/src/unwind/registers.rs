//! Where unwinding starts, and the few instructions that it needs from each processor.

/// The registers that locate one frame.
#[derive(Clone, Copy)]
#[cfg_attr(not(reads_stacks), expect(dead_code))]
pub(crate) struct Registers {
    /// An address just past an instruction of the frame's function. Where it was read from the
    /// stack, it may carry a signature: see [`code_address`].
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
        #[cfg(all(reads_stacks, target_arch = "x86_64"))]
        // SAFETY: this only copies registers. The outputs are named so that none of them is `rbp`.
        unsafe {
            std::arch::asm!(
                "lea rdx, [rip]", "mov rcx, rsp", "mov r8, rbp",
                out("rdx") ip, out("rcx") sp, out("r8") fp,
                options(nomem, preserves_flags),
            );
        }
        #[cfg(all(reads_stacks, target_arch = "aarch64"))]
        // SAFETY: this only copies registers. The outputs are named so that none of them is `x29`.
        // Claiming the link register makes the function put its return address on the stack first.
        unsafe {
            std::arch::asm!(
                "adr x9, 2f", "2:", "mov x10, sp", "mov x11, x29",
                out("x9") ip, out("x10") sp, out("x11") fp, out("x30") _,
                options(nomem, preserves_flags),
            );
        }
        #[cfg(not(reads_stacks))]
        {
            (ip, sp, fp) = (0, 0, 0);
        }
        Self { ip, sp, fp }
    }
}

/// A return address without the signature that pointer authentication keeps in its high bits.
#[cfg(reads_stacks)]
#[inline(always)]
pub(super) fn code_address(return_address: usize) -> usize {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is `xpaclri`, which checks nothing and so never faults. Processors without
    // pointer authentication skip it.
    unsafe {
        let address;
        std::arch::asm!(
            "hint #7",
            inout("x30") return_address => address,
            options(pure, nomem, nostack, preserves_flags),
        );
        address
    }
    #[cfg(not(target_arch = "aarch64"))]
    return_address
}
