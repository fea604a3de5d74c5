//! `impl` blocks, traits and modules: each item inside is handed the attribute.
//!
//! It goes last among the item's attributes. So it sees what `#[async_trait]` and the like made
//! of the item, and a `#[track_mem]` of the item's own runs first and takes it off, under whatever
//! name or `cfg_attr` that one was written.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Ident, ImplItem, Item, ItemImpl, ItemMod, ItemTrait, TraitItem, parse_quote};

use crate::parse::{INHERITED, Options};

pub fn implementation(options: &Options, mut block: ItemImpl) -> TokenStream {
    let attribute = inherited(options);
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            method.attrs.push(attribute.clone());
        }
    }
    block.into_token_stream()
}

pub fn default_methods(options: &Options, mut block: ItemTrait) -> TokenStream {
    let attribute = inherited(options);
    for item in &mut block.items {
        if let TraitItem::Fn(method) = item
            && method.default.is_some()
        {
            method.attrs.push(attribute.clone());
        }
    }
    block.into_token_stream()
}

pub fn module(options: &Options, mut module: ItemMod) -> TokenStream {
    let attribute = inherited(options);
    for item in module.content.iter_mut().flat_map(|(_, items)| items) {
        let attributes = match item {
            Item::Fn(function) => &mut function.attrs,
            Item::Impl(block) => &mut block.attrs,
            Item::Trait(block) => &mut block.attrs,
            Item::Mod(inner) if inner.content.is_some() => &mut inner.attrs,
            _ => continue,
        };
        attributes.push(attribute.clone());
    }
    module.into_token_stream()
}

fn inherited(options: &Options) -> Attribute {
    let (memprof, written) = (options.memprof(), &options.written);
    let marker = Ident::new(INHERITED, Span::call_site());
    parse_quote!(#[#memprof::track_mem(#marker #written)])
}
