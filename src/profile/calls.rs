//! The stacks as people see them: inlined functions unfolded, and start-up and allocator frames trimmed from both ends.
//!
//! PERF: one pass over the recorded tree, with no hashing. Equal calls are therefore not merged
//! here: a view merges only the few that it shows.

use memprof_runtime::raw::{Snapshot, StackId};

use super::frame_filter::{self, Role};
use super::names::{Names, Origin, Symbol, SymbolId};

/// A position in [`Calls::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallId(pub u32);

impl CallId {
    /// Above every outermost call. It stands for no function.
    pub(crate) const ROOT: Self = Self(0);
    const NO_STACK: Self = Self(1);
    const CUT: Self = Self(2);
    const START_UP: Self = Self(3);
    const INLINED: Self = Self(4);

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The markers of the calls above, in order.
const MARKERS: [&str; 5] = [
    "[root]",
    "[no stack]",
    "[stack cut: outer frames missing]",
    "[start-up]",
    "[inlined into a thread's start]",
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    /// The caller, which comes earlier in [`Calls::nodes`].
    pub parent: CallId,
    pub symbol: SymbolId,
    /// What a site that ends here is shown as: its innermost own frame or, if it has none, its
    /// innermost frame outside std, or its innermost frame.
    pub location: SymbolId,
}

impl Call {
    /// A frame that is shown as itself.
    pub(crate) fn flat(parent: CallId, symbol: SymbolId) -> Self {
        Self {
            parent,
            symbol,
            location: symbol,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Calls {
    /// The profile's symbols, then the markers.
    pub symbols: Vec<Symbol>,
    pub nodes: Vec<Call>,
    /// For each recorded stack, its innermost call.
    ends: Vec<CallId>,
}

/// How far the walk down one stack has come.
#[derive(Clone, Copy)]
struct Walk {
    call: CallId,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Running,
    /// In one of memprof's wrappers, entered from this call, or in std below it.
    Wrapped(CallId),
    /// All further frames are hidden.
    Done,
}

impl Calls {
    pub(super) fn new(recording: &Snapshot, names: &Names) -> Self {
        let mut calls = Self {
            symbols: names.symbols.clone(),
            nodes: Vec::with_capacity(recording.stacks.len() + MARKERS.len()),
            ends: vec![CallId::NO_STACK, CallId::CUT],
        };
        for text in MARKERS {
            let symbol = SymbolId(calls.symbols.len() as u32);
            calls.symbols.push(Symbol::marker(text));
            calls.nodes.push(Call::flat(CallId::ROOT, symbol));
        }
        let roles: Vec<Role> = names.symbols.iter().map(frame_filter::role).collect();
        let mut walks = Vec::with_capacity(recording.stacks.len());
        walks.push(Walk {
            call: CallId::ROOT,
            phase: Phase::Starting,
        });
        walks.push(Walk {
            call: CallId::CUT,
            phase: Phase::Running,
        });
        for node in recording.stacks.iter().skip(2) {
            let mut walk = *walks
                .get(node.parent.index())
                .unwrap_or(&walks[StackId::CUT.index()]);
            for &symbol in names
                .frames
                .get(node.frame.index())
                .map_or(&[][..], Vec::as_slice)
            {
                if matches!(walk.phase, Phase::Done) {
                    break;
                }
                walk = calls.step(walk, symbol, roles[symbol.index()]);
            }
            walks.push(walk);
            calls.ends.push(walk.end());
        }
        calls
    }

    /// Whether a stack is outside `main` and any thread's closure.
    pub(crate) fn is_start_up(&self, stack: StackId) -> bool {
        self.end(stack) == CallId::START_UP
    }

    /// Ends each stack at the caller of its outermost wrapper.
    pub(super) fn without(mut self, wrappers: &[String]) -> Self {
        if wrappers.is_empty() {
            return self;
        }
        let is_wrapper = |symbol: &Symbol| wrappers.iter().any(|text| symbol.contains(text));
        let is_wrapper = Vec::from_iter(self.symbols.iter().map(is_wrapper));
        let mut cuts: Vec<Option<CallId>> = vec![None];
        for call in &self.nodes[1..] {
            let is_cut = is_wrapper[call.symbol.index()] && call.parent != CallId::ROOT;
            cuts.push(cuts[call.parent.index()].or(is_cut.then_some(call.parent)));
        }
        for end in &mut self.ends {
            *end = cuts[end.index()].unwrap_or(*end);
        }
        self
    }

    fn step(&mut self, walk: Walk, symbol: SymbolId, role: Role) -> Walk {
        let Walk { call, phase } = walk;
        let is_std = self.symbols[symbol.index()].origin == Origin::Std;
        let (call, phase) = match (role, phase) {
            (Role::Shim, _)
            | (Role::StartUp | Role::Wrapper, Phase::Starting)
            | (Role::Wrapper, Phase::Wrapped(_)) => (call, phase),
            (Role::Begin, _) if self.location_of(call).origin == Origin::Own => (call, phase),
            (Role::Begin, _) => (CallId::ROOT, Phase::Running),
            (Role::Wrapper, _) => (call, Phase::Wrapped(call)),
            (Role::Recorder, Phase::Wrapped(caller)) => (
                Walk {
                    call: caller,
                    phase,
                }
                .end(),
                Phase::Done,
            ),
            (Role::Allocator | Role::Recorder, _) => (walk.end(), Phase::Done),
            (_, Phase::Starting) if is_std => (call, phase),
            (_, Phase::Wrapped(_)) if is_std => (self.push(call, symbol), phase),
            _ => (self.push(call, symbol), Phase::Running),
        };
        Walk { call, phase }
    }

    fn push(&mut self, parent: CallId, symbol: SymbolId) -> CallId {
        let outer = self.nodes[parent.index()].location;
        let rank = |id: SymbolId| match self.symbols[id.index()].origin {
            Origin::Own => 3,
            Origin::Dependency => 2,
            Origin::Std | Origin::Native => 1,
            Origin::Marker => 0,
        };
        let location = if rank(symbol) >= rank(outer) {
            symbol
        } else {
            outer
        };
        self.nodes.push(Call {
            parent,
            symbol,
            location,
        });
        CallId(self.nodes.len() as u32 - 1)
    }

    fn location_of(&self, call: CallId) -> &Symbol {
        self.symbol(self.nodes[call.index()].location)
    }

    pub(crate) fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }

    /// The innermost call of a stack. It is never [`CallId::ROOT`].
    pub(crate) fn end(&self, stack: StackId) -> CallId {
        self.ends
            .get(stack.index())
            .copied()
            .unwrap_or(CallId::NO_STACK)
    }

    /// What a site with this stack is shown as.
    pub(crate) fn location(&self, stack: StackId) -> SymbolId {
        self.nodes[self.end(stack).index()].location
    }

    /// The frames of a stack, innermost first.
    pub(crate) fn frames(&self, stack: StackId) -> impl Iterator<Item = SymbolId> {
        let caller =
            |call: &CallId| Some(self.nodes[call.index()].parent).filter(|&it| it != CallId::ROOT);
        std::iter::successors(Some(self.end(stack)), caller)
            .map(|call| self.nodes[call.index()].symbol)
    }
}

impl Walk {
    /// Where a stack that stops here ends. One that has no frame to show gets a marker.
    fn end(self) -> CallId {
        match (self.call, self.phase) {
            (CallId::ROOT, Phase::Starting) => CallId::START_UP,
            (CallId::ROOT, _) => CallId::INLINED,
            (call, _) => call,
        }
    }
}
