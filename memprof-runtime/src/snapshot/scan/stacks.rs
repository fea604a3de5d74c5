//! Copies of the threads' stacks, and the frames that they are made of.

use super::Gap;
use super::stop::Thread;
use crate::data::limits::STACK_DEPTH;
use crate::data::raw::{FrameId, Place, SiteId, StackId};
use crate::ledger::LEDGER;
use crate::store::{Scratch, mix};
use crate::sys::inspect::context;
use crate::sys::inspect::memory::{self, PAGE};
use crate::unwind::{self, Caller, Registers};
use std::ops::Range;

/// What is read of a stack whose end is not known, such as a coroutine's.
const UNKNOWN_STACK_BYTES: usize = 64 << 10;
const LARGEST_STACK_BYTES: usize = 1 << 30;
/// At its top a frame has the return address, and up to six of its callers' registers.
const SAVE_AREA_BYTES: usize = 7 * 8;

#[derive(Clone, Copy)]
struct Frame {
    id: FrameId,
    /// The address just above it.
    end: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Stack {
    pub(super) thread: Thread,
    pub(super) start: usize,
    /// Positions in `words` and in `frames`.
    words: (usize, usize),
    frames: (usize, usize),
    /// Whether the outermost frames were found.
    root: StackId,
    /// `main` has returned, so what is left on its stack holds nothing.
    pub(super) is_over: bool,
}

#[derive(Default)]
pub(super) struct Stacks {
    pub(super) all: Scratch<Stack>,
    words: Scratch<usize>,
    /// Innermost first.
    frames: Scratch<Frame>,
}

impl Stacks {
    /// The thread has to stand still.
    pub(super) fn copy(&mut self, thread: Thread, gap: &mut Option<Gap>) -> Option<()> {
        let (start, first) = (thread.context.stack_start / 8 * 8, self.words.len());
        // The C library puts a thread's thread-locals at the top of its stack.
        let end = match thread.task == std::process::id() {
            true => context::main_stack_end(),
            false => {
                thread
                    .context
                    .thread_pointer
                    .saturating_sub(unwind::thread_local_bytes())
                    / 8
                    * 8
            }
        };
        // Between another stack and that end, there is at least a guard page.
        let is_own = (1..LARGEST_STACK_BYTES).contains(&end.saturating_sub(start));
        if !is_own || !self.append(start..end)? {
            self.words.truncate(first);
            self.append(start..start.saturating_add(UNKNOWN_STACK_BYTES))?;
            gap.get_or_insert(Gap::OtherStack);
        }
        self.all.push(Stack {
            thread,
            start,
            words: (first, self.words.len()),
            frames: (0, 0),
            root: StackId::CUT,
            is_over: false,
        })
    }

    /// Returns whether all of it could be read.
    fn append(&mut self, range: Range<usize>) -> Option<bool> {
        const PIECE: usize = 16 * PAGE;
        for start in range.clone().step_by(PIECE) {
            let (first, bytes) = (self.words.len(), PIECE.min(range.end - start));
            self.words.resize(first + bytes / 8, 0)?;
            let copied = memory::copy(start, &mut self.words[first..]);
            if copied < bytes {
                self.words.truncate(first + copied / 8);
                return Some(false);
            }
        }
        Some(true)
    }

    pub(super) fn words(&self, stack: &Stack) -> &[usize] {
        &self.words[stack.words.0..stack.words.1]
    }

    /// Finds the frames. That takes locks, so the threads have to run again.
    pub(super) fn unwind(&mut self) -> Option<()> {
        for stack in self.all.iter_mut() {
            let words = &self.words[stack.words.0..stack.words.1];
            let load = |address: usize| words.get(address.checked_sub(stack.start)? / 8).copied();
            let context::Context { ip, sp, fp, .. } = stack.thread.context;
            let (mut next, first) = (Caller::At(Registers { ip, sp, fp }), self.frames.len());
            // The frames of the executable that lie outside a library's, as `main` does of `exit`.
            let (mut was_in_library, mut outer_frames) = (false, 0);
            while let Caller::At(at) = next
                && self.frames.len() - first < STACK_DEPTH
                && let Some((id, caller)) = unwind::step(at, load)
            {
                let is_in_executable = unwind::is_in_executable(at.ip);
                was_in_library |= !is_in_executable;
                outer_frames += usize::from(was_in_library && is_in_executable);
                let end = if let Caller::At(caller) = caller {
                    caller.sp
                } else {
                    usize::MAX
                };
                self.frames.push(Frame { id, end })?;
                next = caller;
            }
            stack.frames = (first, self.frames.len());
            if matches!(next, Caller::None) {
                stack.root = StackId::ROOT;
                stack.is_over = stack.thread.is_exiting != 0 && outer_frames == 1;
            }
        }
        Some(())
    }

    /// The frame that has the word at `address`, and whether it may be a saved register.
    pub(super) fn frame_at(&self, stack: &Stack, address: usize) -> (usize, bool) {
        let frames = &self.frames[stack.frames.0..stack.frames.1];
        let at = frames.partition_point(|frame| frame.end <= address);
        let is_saved = frames
            .get(at)
            .is_some_and(|it| it.end - address <= SAVE_AREA_BYTES);
        (at.min(frames.len().saturating_sub(1)), is_saved)
    }

    /// A site that names the thread and the calls down to `frame`, or to none.
    pub(super) fn site(&self, stack: &Stack, frame: Option<usize>) -> Option<SiteId> {
        let frames = &self.frames[stack.frames.0..stack.frames.1];
        let frames = frames[frame.unwrap_or(frames.len())..].iter().rev();
        let place = Place {
            thread: stack.thread.name,
            ..Place::default()
        };
        let seed = mix(u64::MAX - 1, stack.root.0.into());
        let hash = frames
            .clone()
            .fold(seed, |hash, frame| mix(hash, frame.id.0.into()));
        LEDGER.catalog.find_or_add(hash, place, |adding| {
            frames.fold(stack.root, |stack, frame| {
                adding.child(stack, frame.id).unwrap_or(stack)
            })
        })
    }
}
