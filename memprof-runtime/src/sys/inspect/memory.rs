//! Reading this process's memory without faults, and mappings that no interposer sees.

use super::{address, call, tasks};
use std::ptr::NonNull;

pub(crate) const PAGE: usize = 4096;

/// Copies from `from` until `into` is full or a page cannot be read. Returns the bytes copied.
/// The kernel does the reading, so memory that is unmapped or protected meanwhile is no fault.
pub(crate) fn copy(from: usize, into: &mut [usize]) -> usize {
    let local = [address(into.as_mut_ptr()), size_of_val(into)];
    let remote = [from, size_of_val(into)];
    let thread = tasks::current() as usize;
    let arguments = [thread, address(&local), 1, address(&remote), 1];
    // SAFETY: each pair is an `iovec`, and the one that is written to is `into`.
    unsafe { call(libc::SYS_process_vm_readv, arguments) }.max(0) as usize
}

/// Says of each page from `start` on whether it is resident. False if one is not mapped.
pub(crate) fn residency(start: usize, pages: &mut [u8]) -> bool {
    let arguments = [start, pages.len() * PAGE, address(pages.as_mut_ptr())];
    // SAFETY: `pages` has a byte for each page, and the range itself is not touched.
    let known = unsafe { call(libc::SYS_mincore, arguments) } == 0;
    pages.iter_mut().for_each(|state| *state &= 1);
    known
}

/// Maps zeroed pages, or moves `old` to more of them.
///
/// # Safety
///
/// `old` is a result of this function with its size, and is not used again if this succeeds.
pub(crate) unsafe fn remap(old: Option<(NonNull<u8>, usize)>, bytes: usize) -> Option<NonNull<u8>> {
    let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    let kind = (libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE) as usize;
    // SAFETY: a new mapping overlaps nothing, and the caller vouches for an old one.
    let start = unsafe {
        match old {
            None => call(libc::SYS_mmap, [0, bytes, access, kind, usize::MAX]),
            Some((start, size)) => {
                let moving = libc::MREMAP_MAYMOVE as usize;
                call(
                    libc::SYS_mremap,
                    [address(start.as_ptr()), size, bytes, moving],
                )
            }
        }
    };
    NonNull::new(std::ptr::with_exposed_provenance_mut(
        start.try_into().ok()?,
    ))
}

/// # Safety
///
/// The range is a result of [`remap`], and is not used again.
pub(crate) unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller vouches for the range.
    unsafe { call(libc::SYS_munmap, [address(start.as_ptr()), bytes]) };
}
