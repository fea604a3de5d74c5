//! One call stack, outermost frame first, with a hash of each of its prefixes.
//!
//! PERF: a stack is identified by its 64-bit hash, which takes no memory access to extend. The
//! tree of stacks is only visited for a stack that is new. Among a million distinct stacks, the
//! chance that any two share a hash is below one in thirty million.

use crate::data::limits::STACK_DEPTH;
use crate::data::raw::{FrameId, StackId};
use crate::store::{Zeroed, mix};

#[derive(Clone, Copy)]
struct Level {
    hash: u64,
    frame: FrameId,
    /// The stack that ends here, if it was looked up already; otherwise a root.
    stack: StackId,
}

pub(crate) struct Trace {
    root: StackId,
    len: usize,
    levels: [Level; STACK_DEPTH],
}

// SAFETY: every field is made of numbers.
unsafe impl Zeroed for Trace {}

impl Trace {
    /// Starts again, below `root`.
    pub(super) fn restart(&mut self, root: StackId) {
        (self.root, self.len) = (root, 0);
    }

    /// Keeps the outermost `len` frames, which have been put.
    #[inline(always)]
    pub(super) fn set_depth(&mut self, len: usize) {
        self.len = len;
    }

    /// Puts a frame below the `depth` that have this hash. Returns the hash with it.
    #[inline(always)]
    pub(super) fn put(&mut self, depth: usize, hash: u64, frame: FrameId) -> u64 {
        let (hash, stack) = (mix(hash, frame.0.into()), StackId::ROOT);
        self.levels[depth % STACK_DEPTH] = Level { hash, frame, stack };
        hash
    }

    /// Adds callees, from the outermost in.
    pub(super) fn extend(&mut self, frames: impl Iterator<Item = FrameId>) {
        for frame in frames.take(STACK_DEPTH - self.len) {
            self.put(self.len, self.hash(), frame);
            self.set_depth(self.len + 1);
        }
    }

    #[inline(always)]
    pub(crate) fn hash(&self) -> u64 {
        self.hash_of_outer(self.len)
    }

    pub(crate) fn depth(&self) -> usize {
        self.len
    }

    /// The hash of the outermost `len` frames.
    #[inline(always)]
    pub(crate) fn hash_of_outer(&self, len: usize) -> u64 {
        match len.checked_sub(1) {
            Some(last) => self.levels[last].hash,
            None => u64::from(self.root.0) << 63,
        }
    }

    /// Follows the outermost `len` frames down a tree, for as long as `child` finds the next node.
    /// Returns the last node, and the hash of the stack that it stands for.
    pub(crate) fn descend(
        &mut self,
        len: usize,
        mut child: impl FnMut(StackId, FrameId) -> Option<StackId>,
    ) -> (StackId, u64) {
        let levels = &mut self.levels[..len];
        let known = levels.iter().rposition(|level| !level.stack.is_root());
        let mut depth = known.map_or(0, |last| last + 1);
        let mut stack = known.map_or(self.root, |last| levels[last].stack);
        for level in &mut levels[depth..] {
            let Some(found) = child(stack, level.frame) else {
                break;
            };
            (level.stack, stack) = (found, found);
            depth += 1;
        }
        (stack, self.hash_of_outer(depth))
    }
}
