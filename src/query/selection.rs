//! Stacks, scopes or threads as one kind of tree, with a view's name filters applied.

use std::borrow::Cow;

use memprof_runtime::raw::{Place, ScopePathId, ThreadNameId};

use super::view::{By, View};
use crate::profile::Profile;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Origin, Symbol, SymbolId};

/// The frames that a view groups by. A parent comes before its children.
pub(crate) struct Selection<'a> {
    pub symbols: Cow<'a, [Symbol]>,
    pub nodes: Cow<'a, [Call]>,
    profile: &'a Profile,
    by: By,
    /// For each node, whether what ends there passes the filters. Empty if there are none.
    kept: Vec<bool>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(profile: &'a Profile, view: &View) -> Self {
        let recording = &profile.recording;
        let named = |name: &String| Symbol {
            origin: Origin::Own,
            ..Symbol::marker(name)
        };
        let node = |parent: u32, symbol: u32| {
            let symbol = SymbolId(symbol);
            Call {
                parent: CallId(parent),
                symbol,
                location: symbol,
            }
        };
        // Node 0 is the root and node 1 a marker; the paths or threads follow.
        let (symbols, nodes) = match view.by {
            By::Stack => (
                Cow::from(&profile.calls().symbols),
                Cow::from(&profile.calls().nodes),
            ),
            By::Scope => {
                let names = recording.scopes.iter().map(|scope| named(&scope.name));
                let paths = recording
                    .scope_paths
                    .iter()
                    .skip(1)
                    .map(|path| match path.parent {
                        ScopePathId::NONE => node(0, path.scope.0 + 1),
                        parent => node(parent.0 + 1, path.scope.0 + 1),
                    });
                let symbols = [Symbol::marker("[no scope]")].into_iter().chain(names);
                (
                    symbols.collect(),
                    [node(0, 0); 2].into_iter().chain(paths).collect(),
                )
            }
            By::Thread => {
                let threads = (0..recording.threads.len() as u32).map(|thread| node(0, thread + 1));
                let symbols = [Symbol::marker("[no thread]")].into_iter();
                let symbols = symbols.chain(recording.threads.iter().map(named));
                (
                    symbols.collect(),
                    [node(0, 0); 2].into_iter().chain(threads).collect(),
                )
            }
        };
        let kept = filter(&symbols, &nodes, view);
        Self {
            symbols,
            nodes,
            profile,
            by: view.by,
            kept,
        }
    }

    /// The node at which a site ends, unless it is filtered out.
    pub(crate) fn node(&self, place: &Place) -> Option<CallId> {
        match self.by {
            By::Stack => self.if_kept(self.profile.calls().end(place.stack)),
            _ => self.node_of_share(place.path, place.thread),
        }
    }

    /// The same for a view that is not by stack.
    pub(crate) fn node_of_share(&self, path: ScopePathId, thread: ThreadNameId) -> Option<CallId> {
        let node = if self.by == By::Scope {
            path.0 + 1
        } else {
            thread.0 + 2
        };
        self.if_kept(CallId(if (node as usize) < self.nodes.len() {
            node
        } else {
            1
        }))
    }

    fn if_kept(&self, node: CallId) -> Option<CallId> {
        self.kept
            .get(node.index())
            .is_none_or(|&kept| kept)
            .then_some(node)
    }
}

fn filter(symbols: &[Symbol], nodes: &[Call], view: &View) -> Vec<bool> {
    if view.only.is_empty() && view.without.is_empty() {
        return Vec::new();
    }
    let passes_through = |texts: &[String]| {
        let matches = |symbol: &Symbol| {
            let label = symbol.to_string();
            texts.iter().any(|text| label.contains(text))
        };
        let matching: Vec<bool> = symbols.iter().map(matches).collect();
        let mut passes = vec![false; nodes.len()];
        for (at, node) in nodes.iter().enumerate().skip(1) {
            passes[at] = passes[node.parent.index()] || matching[node.symbol.index()];
        }
        passes
    };
    let both = passes_through(&view.only)
        .into_iter()
        .zip(passes_through(&view.without));
    both.map(|(wanted, unwanted)| (wanted || view.only.is_empty()) && !unwanted)
        .collect()
}
