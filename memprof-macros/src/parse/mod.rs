//! Reads the attribute's options and the item under it. Every error message is made here.

mod options;

pub use options::{INHERITED, Limits, Options};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, Error, ForeignItemFn, ImplItemFn, Item, ItemImpl, ItemMod, ItemTrait, Meta, Result,
};

/// What the attribute can stand on.
pub enum Target {
    /// A free function, a method or a trait's default method: this one type can hold all three.
    Function(ImplItemFn),
    Impl(ItemImpl),
    Trait(ItemTrait),
    Module(ItemMod),
}

/// Takes off the attribute that an enclosing block handed down, so that the item's own wins.
pub fn without_inherited(item: TokenStream) -> TokenStream {
    let strip = |input: ParseStream| {
        let mut attributes = input.call(Attribute::parse_outer)?;
        let rest: TokenStream = input.parse()?;
        let written = attributes.len();
        attributes.retain(|attribute| !is_inherited(attribute));
        Ok((attributes.len() < written).then(|| quote!(#(#attributes)* #rest)))
    };
    strip.parse2(item.clone()).ok().flatten().unwrap_or(item)
}

fn is_inherited(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    let first = list.tokens.clone().into_iter().next();
    first.is_some_and(|token| token.to_string() == INHERITED)
}

/// What to track and how, or `None` if the item is to stay as it is.
pub fn request(options: TokenStream, item: TokenStream) -> Result<Option<(Options, Target)>> {
    let options = Options::parse(options)?;
    if options.skip {
        return Ok(None);
    }
    match target(item, &options) {
        Ok(target) => Ok(Some((options, target))),
        // An attribute on a block means every function in it that can be tracked.
        Err(_) if options.inherited => Ok(None),
        Err(error) => Err(error),
    }
}

fn target(item: TokenStream, options: &Options) -> Result<Target> {
    if let Ok(function) = syn::parse2::<ImplItemFn>(item.clone()) {
        check_function(&function)?;
        return Ok(Target::Function(function));
    }
    if let Ok(declaration) = syn::parse2::<ForeignItemFn>(item.clone()) {
        return Err(Error::new_spanned(
            declaration.semi_token,
            "#[track_mem] needs a function with a body: put it on each implementation, \
             or on a function that calls this one",
        ));
    }
    let block = match syn::parse2(item)? {
        Item::Impl(block) => Target::Impl(block),
        Item::Trait(block) => Target::Trait(block),
        Item::Mod(module) if module.content.is_some() => Target::Module(module),
        Item::Mod(module) => {
            return Err(Error::new_spanned(
                module.semi,
                "#[track_mem] cannot see into a module's file: put it on the functions and \
                 `impl` blocks there",
            ));
        }
        _ => {
            return Err(Error::new(
                Span::call_site(),
                "#[track_mem] goes on a function, an `impl` block, a trait or an inline module",
            ));
        }
    };
    match &options.name {
        Some(name) => Err(Error::new_spanned(
            name,
            "`name` names one function: write #[track_mem(name = \"...\")] on that function",
        )),
        None => Ok(block),
    }
}

fn check_function(function: &ImplItemFn) -> Result<()> {
    if let Some(constness) = function.sig.constness {
        return Err(Error::new_spanned(
            constness,
            "#[track_mem] cannot track a `const fn`: remove `const`, or track its caller",
        ));
    }
    let is_naked = |attribute: &&Attribute| {
        matches!(&attribute.meta, Meta::List(list)
            if list.path.to_token_stream().to_string() == "unsafe"
                && list.tokens.to_string() == "naked")
    };
    match function.attrs.iter().find(is_naked) {
        Some(naked) => Err(Error::new_spanned(
            naked,
            "#[track_mem] cannot add code to a naked function: track its caller",
        )),
        None => Ok(()),
    }
}

/// Looks through the invisible group that `macro_rules!` puts round an `$x:expr`.
fn ungrouped(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}
