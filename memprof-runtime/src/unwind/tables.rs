//! Reads the `.eh_frame` row of one return address, and boils it down to a [`Rule`].

use super::modules::Module;
use super::rule::{Rule, Step};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Pointer, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow,
};
use processor::{FP, RETURN_ADDRESS, SAVED_REGISTERS, SP, VENDOR, returns_from_signal};

#[cfg(target_arch = "x86_64")]
mod processor {
    use gimli::{Register, Vendor, X86_64};

    pub(super) const SP: Register = X86_64::RSP;
    pub(super) const FP: Register = X86_64::RBP;
    pub(super) const RETURN_ADDRESS: Register = X86_64::RA;
    pub(super) const SAVED_REGISTERS: usize = 12;
    pub(super) const VENDOR: Vendor = Vendor::Default;

    /// Here such code is the C library's, whose tables mark it.
    pub(super) fn returns_from_signal(_: usize) -> bool {
        false
    }
}

#[cfg(target_arch = "aarch64")]
mod processor {
    use gimli::{AArch64, Register, Vendor};

    pub(super) const SP: Register = AArch64::SP;
    pub(super) const FP: Register = AArch64::X29;
    pub(super) const RETURN_ADDRESS: Register = AArch64::X30;
    /// x19 to x30, d8 to d15, the state of the signature and the length of vectors.
    pub(super) const SAVED_REGISTERS: usize = 22;
    /// It has the instruction that marks a signed return address.
    pub(super) const VENDOR: Vendor = Vendor::AArch64;

    /// The kernel has no table for the code that a handler returns to. `backtrace` knows it by
    /// its instructions, which are `mov x8, #139` (rt_sigreturn) and `svc #0`.
    pub(super) fn returns_from_signal(ip: usize) -> bool {
        let code = std::ptr::with_exposed_provenance::<[u32; 2]>(ip);
        // SAFETY: the eight bytes are readable, as just checked.
        crate::sys::is_readable(ip)
            && unsafe { code.read_unaligned() }.map(u32::from_le) == [0xd280_1168, 0xd400_0001]
    }
}

/// Keeps gimli off the heap, in little enough stack for a small thread.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); SAVED_REGISTERS];
    type Stack = [UnwindTableRow<usize, Self>; 3];
}

/// The rule for the return address `ip`.
///
/// # Safety
///
/// `module` stays loaded during the call, as it does while one of its frames is on the stack.
#[cold]
#[inline(never)]
pub(super) unsafe fn read(module: &Module, ip: usize) -> Rule {
    // SAFETY: the caller vouches for the module.
    let read = || unsafe { try_read(module, ip) };
    // Nothing may unwind out of an allocator, whatever a module's tables hold.
    match std::panic::catch_unwind(read).unwrap_or(Ok(None)) {
        Ok(Some(rule)) => rule,
        Err(gimli::Error::NoUnwindInfoForAddress) if returns_from_signal(ip) => {
            Rule::plain(Step::Complex)
        }
        Err(gimli::Error::NoUnwindInfoForAddress) => Rule::plain(Step::Unknown),
        Ok(None) | Err(_) => Rule::plain(Step::Complex),
    }
}

/// # Safety
///
/// As for [`read`].
unsafe fn try_read(module: &Module, ip: usize) -> gimli::Result<Option<Rule>> {
    let Some((header_start, segment)) = module.unwind_tables.clone() else {
        return Ok(None);
    };
    let start = std::ptr::with_exposed_provenance::<u8>(segment.start);
    // SAFETY: the segment is readable, and its module is loaded.
    let bytes = unsafe { std::slice::from_raw_parts(start, segment.len()) };
    let from = |address: usize| bytes.get(address.checked_sub(segment.start)?..);

    let bases = BaseAddresses::default().set_eh_frame_hdr(header_start as u64);
    let header =
        EhFrameHdr::new(from(header_start).unwrap_or_default(), NativeEndian).parse(&bases, 8)?;
    let (Pointer::Direct(frames_start), Some(table)) = (header.eh_frame_ptr(), header.table())
    else {
        return Ok(None);
    };
    let Some(frames) = from(frames_start as usize) else {
        return Ok(None);
    };
    let mut frames = EhFrame::new(frames, NativeEndian);
    frames.set_vendor(VENDOR);
    let bases = bases.set_eh_frame(frames_start);

    // A call that never returns can be its function's last instruction.
    let call = ip as u64 - 1;
    let entry = table.fde_for_address(&frames, &bases, call, EhFrame::cie_from_offset)?;
    if entry.is_signal_trampoline() {
        return Ok(None);
    }
    let mut context = UnwindContext::<usize, OnStack>::new_in();
    Ok(condense(entry.unwind_info_for_address(
        &frames,
        &bases,
        &mut context,
        call,
    )?))
}

fn condense(row: &UnwindTableRow<usize, OnStack>) -> Option<Rule> {
    let ip_below = match row.register(RETURN_ADDRESS)? {
        RegisterRule::Undefined => return Some(Rule::plain(Step::Outermost)),
        RegisterRule::Offset(offset @ ..0) if row.register(SP).is_none() => offset.checked_neg()?,
        _ => return None,
    };
    let fp_below = match row.register(FP) {
        None | Some(RegisterRule::SameValue) => 0,
        Some(RegisterRule::Offset(offset @ ..0)) => offset.checked_neg()?,
        _ => return None,
    };
    let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else {
        return None;
    };
    let step = match register {
        // Saved registers lie inside the frame, so checking the frame's ends covers them.
        _ if offset < fp_below.max(ip_below) => return None,
        SP => Step::FromSp,
        FP => Step::FromFp,
        _ => return None,
    };
    Rule::stepping(step, offset, ip_below, fp_below)
}
