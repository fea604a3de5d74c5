//! A stack as a list of generic functions, read from the allocator outward.

use std::cell::Cell;

use memprof_runtime::raw::{FrameId, Snapshot, StackId};

use super::spelling;
use crate::profile::names::{Origin, Symbol};

/// One function at one address.
pub(in crate::profile) struct Function<'a> {
    pub(super) symbol: &'a Symbol,
    /// Its linkage name, or its bare name.
    pub(super) linkage: &'a str,
    /// Without its path and its arguments.
    pub(super) name: &'a str,
    /// The type arguments of its impl, then its own.
    pub(super) arguments: Vec<&'a str>,
    /// If not, its arguments are unknown. Line tables leave out a function that has nothing inlined.
    pub(super) is_described: bool,
}

impl<'a> Function<'a> {
    /// `instance` is the name in the debug info.
    pub(in crate::profile) fn new(symbol: &'a Symbol, linkage: &'a str, instance: &'a str) -> Self {
        let is_described = !instance.is_empty();
        let (name, arguments) = match is_described {
            true => spelling::parts(instance),
            false => (
                symbol.function.rsplit("::").next().unwrap_or_default(),
                Vec::new(),
            ),
        };
        Self {
            symbol,
            linkage,
            name,
            arguments,
            is_described,
        }
    }

    pub(super) fn file(&self) -> &'a str {
        self.symbol.file.as_deref().unwrap_or_default()
    }

    pub(super) fn is_std(&self) -> bool {
        self.symbol.origin == Origin::Std
    }

    /// Whether it makes a value for its caller to keep. A container that calls such a function is
    /// making an element, and not a part of itself.
    pub(super) fn makes_a_value(&self) -> bool {
        matches!(self.name, "clone" | "clone_from" | "default")
    }
}

/// A position on a stack, which moves outward through inlined functions and frames.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    stacks: &'a Stacks<'a>,
    stack: StackId,
    /// The position in the frame's chain. The physical function is at zero.
    inlined: usize,
    /// How many frames lie inside this one.
    depth: usize,
}

pub(super) struct Stacks<'a> {
    pub(super) recording: &'a Snapshot,
    pub(super) functions: &'a [Function<'a>],
    /// For each frame, positions in `functions`, outermost first.
    pub(super) chains: &'a [Vec<usize>],
    /// How many frames of the present stack were looked at.
    pub(super) looked_at: Cell<usize>,
}

impl<'a> Cursor<'a> {
    /// The innermost function of a stack. A frame without a name has none, and is passed over.
    pub(super) fn enter(
        stacks: &'a Stacks<'a>,
        mut stack: StackId,
        mut depth: usize,
    ) -> Option<Self> {
        loop {
            stacks.looked_at.set(stacks.looked_at.get().max(depth + 1));
            let node = stacks
                .recording
                .stacks
                .get(stack.index())
                .filter(|_| !stack.is_root())?;
            if let Some(inlined) = stacks.chains.get(node.frame.index())?.len().checked_sub(1) {
                return Some(Self {
                    stacks,
                    stack,
                    inlined,
                    depth,
                });
            }
            (stack, depth) = (node.parent, depth + 1);
        }
    }

    /// Whether it has code of its own, and was not inlined.
    pub(super) fn is_physical(self) -> bool {
        self.inlined == 0
    }

    pub(super) fn frame(self) -> FrameId {
        self.stacks.recording.stacks[self.stack.index()].frame
    }

    pub(super) fn function(self) -> &'a Function<'a> {
        &self.stacks.functions[self.stacks.chains[self.frame().index()][self.inlined]]
    }

    pub(super) fn caller(self) -> Option<Self> {
        let parent = self.stacks.recording.stacks[self.stack.index()].parent;
        match self.inlined.checked_sub(1) {
            Some(inlined) => Some(Self { inlined, ..self }),
            None => Self::enter(self.stacks, parent, self.depth + 1),
        }
    }

    /// This function, then its callers.
    pub(super) fn outward(self) -> impl Iterator<Item = Self> {
        let mut at: Option<Self> = None;
        // `successors` would look one frame further than its reader does.
        std::iter::from_fn(move || {
            at = Some(at.map_or(Some(self), Self::caller)?);
            at
        })
    }
}
