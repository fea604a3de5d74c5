//! A thread's state for a call from C.
//!
//! std must not be asked who such a thread is: the call may come while std is making the thread's
//! handle, or before it sets one, and then std aborts. So the thread is a guest, under the kernel's
//! name for it, until Rust code allocates on it.

use super::{BUSY, DETACHED, GUEST, Local, PASSING, Thread, name_id};
use crate::data::raw::ThreadNameId;
use crate::record::malloc;
use std::ffi::CStr;

impl Local {
    pub(crate) fn is_attached(&self) -> bool {
        self.flags.get() & DETACHED == 0
    }

    /// Like `with_thread`. A thread without a slot keeps the one that it gets only if it `may_stay`.
    #[inline(always)]
    pub(crate) fn with_guest_thread<R>(
        &self,
        may_stay: bool,
        record: impl FnOnce(&mut Thread) -> R,
    ) -> Option<R> {
        let flags = self.flags.get();
        (flags & BUSY == 0).then_some(())?;
        if flags & (DETACHED | PASSING) == DETACHED {
            let passing = if may_stay { 0 } else { PASSING };
            self.flags.set(flags | GUEST | passing);
        }
        let result = self.borrow(record);
        if !self.is_attached() {
            self.flags.set(flags);
        }
        result
    }

    /// Like `unguarded_fast_path`.
    ///
    /// # Safety
    ///
    /// `count` calls nothing that could come back to memprof.
    #[inline(always)]
    pub(crate) unsafe fn unguarded_guest_path(
        &self,
        count: impl FnOnce(&mut Thread) -> bool,
    ) -> bool {
        // SAFETY: neither `DETACHED` nor `BUSY` is set, and the caller rules out re-entry.
        self.flags.get() & !GUEST == 0 && count(unsafe { self.thread() })
    }
}

pub(super) fn name() -> ThreadNameId {
    let padded = malloc::thread_name();
    let name = (padded.as_ref()).and_then(|it| CStr::from_bytes_until_nul(it).ok()?.to_str().ok());
    name_id(name)
}
