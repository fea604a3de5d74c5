//! Folds each run of other people's frames to the call that began it.

use rustc_hash::FxHashMap;

use super::grouping::Grouping;
use crate::profile::calls::CallId;
use crate::profile::names::{Origin, Symbol, SymbolId};

named_enum! {
    /// Which runs of frames a view by stack folds into their first frame.
    pub enum Fold {
        /// Every frame is shown.
        None = "none",
        /// Runs of the standard library's frames.
        Std = "std",
        /// Runs of any frames that are not the user's own: dependencies, the standard library and C.
        Deps = "deps",
    }
}

impl Fold {
    fn covers(self, symbol: &Symbol) -> bool {
        match self {
            Self::None => false,
            Self::Std => symbol.origin == Origin::Std,
            Self::Deps => !matches!(symbol.origin, Origin::Own | Origin::Marker),
        }
    }
}

/// Links the nodes past those that are folded away, and returns where the shares of each node now
/// end. `spared` says which symbols are never folded.
pub(super) fn apply(grouping: &mut Grouping<'_>, fold: Fold, spared: &[bool]) -> Vec<CallId> {
    let symbols = grouping.symbols.iter().zip(spared);
    let covered = Vec::from_iter(symbols.map(|(symbol, spared)| !spared && fold.covers(symbol)));
    let whole = whole_functions(grouping.symbols.to_mut(), &covered);
    let nodes = grouping.nodes.to_mut();
    let mut ends = Vec::from_iter((0..nodes.len() as u32).map(CallId));
    // For each node, the nearest one that is shown: itself, or the first of its run.
    let mut shown = ends.clone();
    for at in 1..nodes.len() {
        let parent = shown[nodes[at].parent.index()];
        let (caller, node) = (nodes[parent.index()], &mut nodes[at]);
        node.parent = parent;
        if covered[caller.symbol.index()] && covered[node.symbol.index()] {
            shown[at] = parent;
            if node.location == caller.location {
                ends[at] = parent;
            } else {
                // With no own frame, the site is inside the run. It keeps a frame.
                node.symbol = node.location;
            }
        }
    }
    for node in nodes {
        node.symbol = whole[node.symbol.index()];
    }
    ends
}

/// A folded frame stands for all the lines of its function. Adds a symbol for each such function,
/// and returns what each of the earlier symbols is to be shown as.
fn whole_functions(symbols: &mut Vec<Symbol>, covered: &[bool]) -> Vec<SymbolId> {
    let (mut added, mut by_function) = (Vec::new(), FxHashMap::default());
    let ids = symbols
        .iter()
        .enumerate()
        .map(|(at, symbol)| match covered[at] {
            false => at,
            true => *by_function.entry(&symbol.function).or_insert_with(|| {
                added.push(Symbol {
                    line: None,
                    ..symbol.clone()
                });
                symbols.len() + added.len() - 1
            }),
        });
    let ids = ids.map(|at| SymbolId(at as u32)).collect();
    symbols.append(&mut added);
    ids
}
