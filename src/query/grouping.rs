//! The groupings. A new one is a variant of [`By`] and an arm of each `match` in this file.

use std::borrow::Cow;

use super::group::Share;
use crate::profile::Profile;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Origin, Symbol, SymbolId};

named_enum! {
    /// What the frames of a view are.
    #[derive(Default)]
    pub enum By {
        /// Functions, from the call stacks.
        #[default]
        Stack = "stack",
        /// Scopes, nested as they were entered.
        Scope = "scope",
        /// The names of the allocating threads.
        Thread = "thread",
    }
}

/// A tree of frames, and where in it each share ends.
pub(crate) struct Grouping<'a> {
    pub symbols: Cow<'a, [Symbol]>,
    /// The first is the root. A parent comes before its children.
    pub nodes: Cow<'a, [Call]>,
    /// Whether the host's allocations come from its tallies, which are exact in every mode.
    pub is_tallied: bool,
    /// Whether the row of a frame includes the frames below it.
    pub is_nested: bool,
    pub end: Box<dyn Fn(&Share) -> CallId + Send + Sync + 'a>,
}

impl<'a> Grouping<'a> {
    pub(super) fn new(profile: &'a Profile, by: By) -> Self {
        let recording = &profile.recording;
        match by {
            By::Stack => Self {
                symbols: Cow::from(&profile.calls().symbols),
                nodes: Cow::from(&profile.calls().nodes),
                is_tallied: false,
                is_nested: false,
                end: Box::new(|share| profile.calls().end(share.place.stack)),
            },
            By::Scope => {
                let names = recording.scopes.iter().map(|scope| &*scope.name);
                let paths = recording.scope_paths.iter().skip(1);
                let paths = paths.map(|it| (it.parent.index().checked_sub(1), it.scope.index()));
                let end = |share: &Share| share.place.path.index().checked_sub(1);
                Self {
                    is_tallied: true,
                    is_nested: true,
                    ..Self::tree("[no scope]", names, paths, end)
                }
            }
            By::Thread => {
                let names = recording.threads.iter().map(String::as_str);
                let end = |share: &Share| Some(share.place.thread.index());
                Self {
                    is_tallied: true,
                    ..Self::flat("[no thread]", names, end)
                }
            }
        }
    }

    /// One frame for each name. `end` gives a share's position among them.
    fn flat<'n>(
        none: &str,
        names: impl ExactSizeIterator<Item = &'n str>,
        end: impl Fn(&Share) -> Option<usize> + Send + Sync + 'a,
    ) -> Self {
        let nodes = (0..names.len()).map(|name| (None, name));
        Self::tree(none, names, nodes, end)
    }

    /// Each node is the position of its parent, if it has one, and that of its name. A share for
    /// which `end` gives no node goes to a frame called `none`.
    fn tree<'n>(
        none: &str,
        names: impl Iterator<Item = &'n str>,
        nodes: impl ExactSizeIterator<Item = (Option<usize>, usize)>,
        end: impl Fn(&Share) -> Option<usize> + Send + Sync + 'a,
    ) -> Self {
        // The root and the frame `none` come first, and both have the first symbol.
        let id = |node: usize| CallId(node as u32 + 2);
        let call = |parent: Option<usize>, symbol: usize| Call {
            parent: parent.map_or(CallId::ROOT, id),
            symbol: SymbolId(symbol as u32),
            location: SymbolId(symbol as u32),
        };
        let symbols = names.map(|name| Symbol {
            origin: Origin::Own,
            ..Symbol::marker(name)
        });
        let count = nodes.len();
        let nodes = nodes.map(|(parent, name)| call(parent, name + 1));
        Self {
            symbols: [Symbol::marker(none)].into_iter().chain(symbols).collect(),
            nodes: [call(None, 0); 2].into_iter().chain(nodes).collect(),
            is_tallied: false,
            is_nested: false,
            end: Box::new(move |share| end(share).filter(|&at| at < count).map_or(CallId(1), id)),
        }
    }
}

impl By {
    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    /// Whether it would put everything in one frame.
    pub(crate) fn is_idle(self, profile: &Profile) -> bool {
        match self {
            Self::Stack => false,
            Self::Scope => profile.recording.scope_paths.len() <= 1,
            Self::Thread => profile.recording.threads.len() <= 1,
        }
    }
}
