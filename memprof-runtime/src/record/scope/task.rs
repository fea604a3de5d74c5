//! A future's frame, which is on a thread's stack only while the future is polled.

use super::frame::{Call, Role, Serial};
use super::{Context, Measurement};
use crate::data::raw::ScopeId;
use crate::record::state;
use crate::record::thread::Local;
use std::marker::PhantomData;

/// What a future keeps between polls.
pub struct Task {
    /// Absent during a poll, and once finished.
    role: Option<Role>,
    /// The frame of the last poll, under which guards may be parked.
    last_poll: Option<Serial>,
}

impl Task {
    /// One call of `scope`, which begins at the first poll.
    #[inline]
    pub fn call(scope: ScopeId) -> Self {
        Self::new(Role::Call(Call::new(scope)))
    }

    /// Work for the scopes of `context`.
    pub fn carried(context: Context) -> Self {
        Self::new(Role::Carried(context))
    }

    /// Work that `measurement` measures.
    pub fn measured(measurement: Measurement) -> Self {
        Self::new(Role::Measurement(measurement))
    }

    #[inline]
    fn new(role: Role) -> Self {
        Self {
            role: Some(role),
            last_poll: None,
        }
    }

    /// Puts the frame on this thread's stack, until the result is dropped.
    #[inline]
    pub fn resume(&mut self) -> Resumed<'_> {
        self.enter(false)
    }

    /// The same, to drop a future that has not completed. If it is a call, that is counted.
    pub fn resume_to_cancel(&mut self) -> Resumed<'_> {
        self.enter(matches!(self.role, Some(Role::Call(_))))
    }

    #[inline]
    fn enter(&mut self, is_cancelled: bool) -> Resumed<'_> {
        let open = state::is_recording() && self.open(is_cancelled);
        Resumed {
            task: open.then_some(self),
            on_this_thread: PhantomData,
        }
    }

    fn open(&mut self, is_cancelled: bool) -> bool {
        let opened = Local::get().with_lasting_thread(|thread| {
            let serial = thread
                .scopes
                .open(self.role.take()?)
                .map_err(|role| self.role = Some(role))
                .ok()?;
            if is_cancelled {
                thread.scopes.tally().count_cancelled_call();
            }
            if let Some(last_poll) = self.last_poll.replace(serial) {
                thread.scopes.unpark(last_poll);
            }
            Some(())
        });
        opened.flatten().is_some()
    }

    fn suspend(&mut self) {
        let suspend =
            |serial| Local::get().with_lasting_thread(|thread| thread.scopes.suspend(serial))?;
        self.role = self.last_poll.and_then(suspend);
    }

    /// Ends the call. Dropping the task does the same.
    #[inline]
    pub fn finish(&mut self) {
        match self.last_poll.take() {
            Some(last_poll) => self.end(last_poll),
            None => self.role = None,
        }
    }

    fn end(&mut self, last_poll: Serial) {
        Local::get().with_thread(|thread| {
            if let Some(role) = self.role.take() {
                thread.scopes.end(role);
            }
            // A guard that outlives the future keeps its scope open, like any other.
            thread.scopes.unpark(last_poll);
        });
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        self.finish();
    }
}

impl std::fmt::Debug for Task {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Task").finish_non_exhaustive()
    }
}

// An annotated future must keep the unwind safety that it had.
const fn is_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
const _: () = is_unwind_safe::<Task>();

/// A task that is being polled.
#[must_use = "the task is suspended when this is dropped"]
#[derive(Debug)]
pub struct Resumed<'a> {
    task: Option<&'a mut Task>,
    on_this_thread: PhantomData<*const ()>,
}

impl Drop for Resumed<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = &mut self.task {
            task.suspend();
        }
    }
}
