//! Tells whether a type could be that of a twin.
//!
//! An optimised build merges functions whose code is equal, such as `grow_one<Order>` and
//! `grow_one<Session>`, and the debug info then knows only one of them. So what a generic function
//! with code of its own says must be confirmed by its caller.

use memprof_runtime::raw::FrameId;
use rustc_hash::FxHashMap;

use super::spelling::{is_default, mentions, parts};
use super::{Cursor, Reading, Stacks};

/// What the binary says of the physical function of a frame.
pub(in crate::profile) trait Evidence {
    fn may_be_optimised(&self, frame: FrameId) -> bool;
    /// Whether functions of other names have the same address.
    fn has_aliases(&self, frame: FrameId) -> bool;
    /// Whether any of the instances that were inlined into it passes `test`.
    fn inlines(&self, frame: FrameId, test: &dyn Fn(&str) -> bool) -> bool;
}

pub(super) struct Twins<'a> {
    evidence: &'a dyn Evidence,
    /// For each physical generic function, the one place in the source that called it in this run.
    only_callers: FxHashMap<&'a str, Option<usize>>,
}

impl<'a> Twins<'a> {
    pub(super) fn new(stacks: &Stacks<'a>, evidence: &'a dyn Evidence) -> Self {
        let nodes = &stacks.recording.stacks;
        let called = nodes.iter().skip(2).filter(|node| !node.parent.is_root());
        let calls =
            called.filter_map(|node| Some((node.frame, nodes.get(node.parent.index())?.frame)));
        let mut only_callers = FxHashMap::default();
        for (callee, caller) in calls.collect::<rustc_hash::FxHashSet<_>>() {
            let chain = |frame: FrameId| stacks.chains.get(frame.index());
            let Some(&callee) = chain(callee).and_then(|it| it.first()) else {
                continue;
            };
            let caller = chain(caller).and_then(|it| it.last().copied());
            let only = only_callers
                .entry(stacks.functions[callee].linkage)
                .or_insert(caller);
            *only = only.filter(|_| *only == caller);
        }
        Self {
            evidence,
            only_callers,
        }
    }

    pub(super) fn is_certain(&self, reading: &Reading<'_>) -> bool {
        // The types that the reading rests on, as the present function knows them.
        let mut types: Vec<&str> = reading
            .arguments
            .iter()
            .copied()
            .filter(|it| !is_default(it))
            .collect();
        for at in reading.source.outward() {
            let function = at.function();
            if function.arguments.is_empty() {
                // Its source fixes the type. Without debug info, nothing is known of it.
                return types.is_empty()
                    || function.is_described && !self.evidence.has_aliases(at.frame());
            }
            if !at.is_physical() {
                continue;
            }
            types = passed_in(&types, &function.arguments);
            if types.is_empty() || !self.evidence.may_be_optimised(at.frame()) {
                return true;
            }
            let Some(caller) = at.caller() else {
                return false;
            };
            if !is_confirmed_by(caller, &types) {
                return self.has_no_twin_in_use(at, caller, &types);
            }
        }
        false
    }

    /// One place calls the function, and the code round that place works with these very types.
    fn has_no_twin_in_use(&self, callee: Cursor<'_>, caller: Cursor<'_>, types: &[&str]) -> bool {
        let has_one_caller = matches!(
            self.only_callers.get(callee.function().linkage),
            Some(Some(_))
        );
        let physical = caller.outward().find(|at| at.is_physical());
        has_one_caller
            && physical.is_some_and(|at| at.function().arguments.is_empty())
            && self.evidence.inlines(caller.frame(), &|instance| {
                has_all(&parts(instance).1, types)
            })
    }
}

/// Those of a function's type arguments that `types` come from, or that they are a part of.
fn passed_in<'a>(types: &[&'a str], arguments: &[&'a str]) -> Vec<&'a str> {
    let mut passed = Vec::new();
    for &used in types {
        match arguments.iter().any(|argument| mentions(argument, used)) {
            true => passed.push(used),
            false => passed.extend(
                arguments
                    .iter()
                    .filter(|it| !is_default(it) && mentions(used, it)),
            ),
        }
    }
    passed
}

/// Whether the functions that make a call, within one frame, have these types too.
fn is_confirmed_by(caller: Cursor<'_>, types: &[&str]) -> bool {
    for at in caller.outward() {
        let arguments = &at.function().arguments;
        if has_all(arguments, types) {
            return true;
        } else if at.is_physical() || arguments.is_empty() {
            break;
        }
    }
    false
}

/// A number type is in too many names to prove anything there, unless it is a collection's element.
fn has_all(arguments: &[&str], types: &[&str]) -> bool {
    let has_named = types.iter().any(|it| it.contains("::"));
    let is_in = |argument: &str, wanted: &str| match has_named {
        true => mentions(argument, wanted),
        false => {
            argument == wanted
                || argument.contains(&format!("<{}, alloc::alloc::Global>", types.join(", ")))
        }
    };
    types
        .iter()
        .all(|wanted| arguments.iter().any(|argument| is_in(argument, wanted)))
}
