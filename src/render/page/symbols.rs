//! The frames that the page names, each stored once.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::profile::names::Symbol;
use crate::profile::shortened;

const NAME_WIDTH: usize = 300;

/// A position in [`Symbols`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Named(u32);

#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct Symbols {
    list: Vec<Symbol>,
    #[serde(skip)]
    positions: FxHashMap<Symbol, Named>,
}

impl Symbols {
    pub(super) fn add(&mut self, symbol: &Symbol) -> Named {
        if let Some(&known) = self.positions.get(symbol) {
            return known;
        }
        let named = Named(self.list.len() as u32);
        let short = |text: &str| shortened(text, NAME_WIDTH).into_owned();
        self.list.push(Symbol {
            function: short(&symbol.function),
            file: symbol.file.as_deref().map(short),
            ..*symbol
        });
        self.positions.insert(symbol.clone(), named);
        named
    }
}
