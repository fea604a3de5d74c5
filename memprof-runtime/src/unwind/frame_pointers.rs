//! Follows the chain of frame pointers, which Apple's calling conventions require of all code.
//!
//! Each frame pointer leads to a record of two words: the caller's frame pointer, and the return
//! address. Only the part of the thread's own stack that is in use is ever read, so code that
//! breaks the convention cannot cause a fault. Such a stack is left to `backtrace`.

use super::Registers;
use super::registers::code_address;
use std::ops::Range;

const RECORD_BYTES: usize = 2 * size_of::<usize>();

/// Visits the addresses from the frame of `from` outwards, while `visit` says to go on. Returns
/// false if the chain does not stay inside `stack` to its end.
///
/// # Safety
///
/// If `from.sp` is in `stack`, the memory from there to the end of `stack` is readable.
#[inline(always)]
pub(super) unsafe fn each_address(
    from: Registers,
    stack: Range<usize>,
    mut visit: impl FnMut(usize) -> bool,
) -> bool {
    if !stack.contains(&from.sp) {
        return false;
    }
    let last_record = stack.end.saturating_sub(RECORD_BYTES);
    let Registers {
        mut ip,
        mut sp,
        mut fp,
    } = from;
    while ip != 0 && visit(ip) && fp != 0 {
        if !(sp..=last_record).contains(&fp) || !fp.is_multiple_of(align_of::<usize>()) {
            return false;
        }
        let record = std::ptr::with_exposed_provenance::<[usize; 2]>(fp);
        // SAFETY: the record is aligned, and lies between `from.sp` and the end of the stack. The
        // read is volatile, since Rust's pointer rules know nothing about callers' frames.
        let [caller_fp, return_address] = unsafe { record.read_volatile() };
        (ip, sp, fp) = (code_address(return_address), fp + RECORD_BYTES, caller_fp);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORD: usize = size_of::<usize>();

    /// Walks `words` as a stack whose innermost frame has the address 1.
    fn walk(words: &[usize], fp: usize) -> Option<Vec<usize>> {
        let sp = words.as_ptr().expose_provenance();
        let (from, mut found) = (Registers { ip: 1, sp, fp }, Vec::new());
        // SAFETY: the range is that of `words`.
        let whole = unsafe {
            each_address(from, sp..sp + size_of_val(words), |address| {
                found.push(address);
                true
            })
        };
        whole.then_some(found)
    }

    #[test]
    fn a_chain_is_followed_to_either_kind_of_end() {
        let mut words = [7; 10];
        let start = words.as_ptr().addr();
        words[2..4].copy_from_slice(&[start + 8 * WORD, 20]);
        words[8..].copy_from_slice(&[0, 30]);
        assert_eq!(walk(&words, start + 2 * WORD).unwrap(), [1, 20, 30]);
        words[8..].copy_from_slice(&[7, 0]);
        assert_eq!(walk(&words, start + 2 * WORD).unwrap(), [1, 20]);
    }

    #[test]
    fn a_chain_that_turns_back_or_leaves_the_stack_is_refused() {
        let mut words = [7; 10];
        let start = words.as_ptr().addr();
        let offsets = [0, 2 * WORD, 3 * WORD, 4 * WORD + 1, 9 * WORD, 10 * WORD];
        let wild = [8, start - 2 * WORD, usize::MAX - 7];
        for next in offsets.map(|offset| start + offset).into_iter().chain(wild) {
            words[2] = next;
            assert_eq!(walk(&words, start + 2 * WORD), None, "{next:#x}");
        }
    }

    #[test]
    fn a_foreign_stack_is_not_read() {
        let from = Registers {
            ip: 1,
            sp: 64,
            fp: 4096,
        };
        // SAFETY: the stack pointer is outside the range.
        assert!(!unsafe { each_address(from, 128..8192, |_| true) });
    }

    #[test]
    fn no_contents_lead_outside_the_stack() {
        const OUTSIDE: usize = 0x00ba_dbad;
        let mut random = fastrand::Rng::with_seed(1);
        let (mut words, mut longest) = ([OUTSIDE; 48], 0);
        let start = words.as_ptr().addr();
        for _ in 0..20_000 {
            let mut near = || start + random.usize(..48) * WORD;
            // Whatever lies around the stack ends a chain, and shows in it.
            words.iter_mut().step_by(2).for_each(|word| *word = 0);
            words[16..32].fill_with(&mut near);
            words[30] = 0;
            let found = walk(&words[16..32], near()).unwrap_or_default();
            assert!(!found.contains(&OUTSIDE));
            longest = longest.max(found.len());
        }
        assert!(longest > 3);
    }
}
