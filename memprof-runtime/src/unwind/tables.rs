//! Reads the `.eh_frame` row of one return address, and boils it down to a [`Rule`].

use super::modules::Module;
use super::rule::{Rule, Step};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Pointer, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow, X86_64,
};

/// Keeps gimli off the heap, in little enough stack for a small thread.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 12];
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
        // musl's start-up code has no tables, so there this is how every stack ends.
        Err(gimli::Error::NoUnwindInfoForAddress) if cfg!(target_env = "musl") => {
            Rule::plain(Step::Outermost)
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
    let (frames, bases) = (
        EhFrame::new(frames, NativeEndian),
        bases.set_eh_frame(frames_start),
    );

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
    match row.register(X86_64::RA) {
        Some(RegisterRule::Undefined) => return Some(Rule::plain(Step::Outermost)),
        Some(RegisterRule::Offset(-8)) if row.register(X86_64::RSP).is_none() => {}
        _ => return None,
    }
    let fp_below = match row.register(X86_64::RBP) {
        None | Some(RegisterRule::SameValue) => 0,
        Some(RegisterRule::Offset(offset @ ..0)) => offset.checked_neg()?,
        _ => return None,
    };
    match *row.cfa() {
        // Saved registers lie inside the frame, so checking the frame's ends covers them.
        CfaRule::RegisterAndOffset { offset, .. } if offset < fp_below.max(8) => None,
        CfaRule::RegisterAndOffset {
            register: X86_64::RSP,
            offset,
        } => Rule::stepping(Step::FromSp, offset, fp_below),
        CfaRule::RegisterAndOffset {
            register: X86_64::RBP,
            offset,
        } => Rule::stepping(Step::FromFp, offset, fp_below),
        _ => None,
    }
}
