//! `async fn`: the body moves into an async block, which is polled inside the scope.
//!
//! The arguments must go with it and still drop last to first. An async block drops what it
//! captured in the order of first mention, so it opens by mentioning each of them, last first.
//! Binding each again, as the compiler does, would store it once more; that is kept for the
//! arguments that need it, and for those after them, which have to drop earlier.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, Ident, ImplItemFn, Pat, PatType, ReturnType, Type, parse_quote};

use super::{Call, local, mentions, verbatim};

pub fn track(call: &Call, function: &mut ImplItemFn) {
    let body = function.block.to_token_stream();
    let (mut captures, mut bindings) = (Vec::new(), Vec::new());
    for (position, argument) in function.sig.inputs.iter_mut().enumerate() {
        let (conditions, name) = match argument {
            FnArg::Receiver(receiver) => (
                conditions(&receiver.attrs),
                receiver.self_token.to_token_stream(),
            ),
            FnArg::Typed(argument) => {
                let name = take_in(argument, position, &body, &mut bindings);
                (conditions(&argument.attrs), name.into_token_stream())
            }
        };
        let allow = allow_underscore(&name);
        captures.push(quote!(#conditions #allow let _ = &#name;));
    }
    captures.reverse();

    // `?` and coercions need the return type before the body is checked. It is inferred from a
    // `return` that never runs, which also serves types that cannot be written in a body.
    let (private, output, value) = (&call.private, local("memprof_output"), local("value"));
    let (learn_output, fix_output) = if returns_never(&function.sig.output) {
        (quote!(), quote!())
    } else {
        let never_returns = quote! {
            if let ::core::option::Option::Some(#value) = #output.none() {
                return #value;
            }
        };
        (
            quote!(let #output = #private::Output::new(); #never_returns),
            never_returns,
        )
    };

    // A match arm drops the body's last temporaries before the bindings, in every edition.
    let (begun, begin) = (local("memprof_call"), call.suspended());
    function.block.stmts = vec![verbatim(quote! {
        #learn_output
        let #begun = #begin;
        #begun.wrap(async move {
            #(#captures)*
            #fix_output
            #(#bindings)*
            match () {
                () => #body
            }
        })
        .await
    })];
}

/// `#[instrument]` reads the arguments' names and uses their values, so it has to see the function
/// first wherever [`track`] would rename or rebind one.
pub fn must_follow_instrument(function: &ImplItemFn) -> bool {
    let instrumented = function.attrs.iter().any(|attribute| {
        attribute
            .path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "instrument")
    });
    let body = function.block.to_token_stream();
    instrumented
        && function.sig.inputs.iter().any(|argument| match argument {
            FnArg::Receiver(_) => false,
            FnArg::Typed(argument) => {
                plain_name(&argument.pat).is_none_or(|name| looks_unused(name, &body))
            }
        })
}

/// Gives an argument a name to be captured by, and adds the bindings that it needs inside.
fn take_in(
    argument: &mut PatType,
    position: usize,
    body: &TokenStream,
    bindings: &mut Vec<TokenStream>,
) -> Ident {
    let follows_binding = !bindings.is_empty();
    let (conditions, pattern) = (conditions(&argument.attrs), argument.pat.clone());
    let name = match plain_name(&pattern) {
        Some(name) if !follows_binding && !looks_unused(name, body) => return name.clone(),
        Some(name) => {
            *argument.pat = parse_quote!(#name);
            name.clone()
        }
        None => {
            let name = local(&format!("arg{position}"));
            // What the pattern leaves unbound drops with this variable. `mut` is for `ref mut`.
            if follows_binding {
                bindings.push(quote!(#conditions let mut #name = #name;));
                *argument.pat = parse_quote!(#name);
            } else {
                *argument.pat = parse_quote!(mut #name);
            }
            name
        }
    };
    if !matches!(*pattern, Pat::Wild(_)) {
        // Lint levels go where the user's variables now are.
        let levels = argument
            .attrs
            .extract_if(.., |attribute| is_lint_level(attribute));
        let levels: Vec<_> = levels.collect();
        let allow = allow_underscore(&name);
        bindings.push(quote!(#conditions #allow #(#levels)* let #pattern = #name;));
    }
    name
}

fn plain_name(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => Some(&name.ident),
        _ => None,
    }
}

/// Whether `unused_variables` may be due, which capturing alone would silence. A wrong yes only
/// costs a binding.
fn looks_unused(name: &Ident, body: &TokenStream) -> bool {
    let name = name.unraw().to_string();
    !name.starts_with('_') && !mentions(body.clone(), &name)
}

/// The `#[cfg]` attributes of an argument, which every mention of it needs too.
fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// Clippy takes the mention of an argument named `_x` for the user's own.
fn allow_underscore(name: &impl ToString) -> Option<TokenStream> {
    let lints = quote!(
        clippy::used_underscore_binding,
        clippy::no_effect_underscore_binding
    );
    name.to_string()
        .starts_with('_')
        .then(|| quote!(#[allow(#lints)]))
}

fn is_lint_level(attribute: &Attribute) -> bool {
    ["allow", "expect", "warn", "deny", "forbid"]
        .iter()
        .any(|level| attribute.path().is_ident(level))
}

fn returns_never(output: &ReturnType) -> bool {
    fn is_never(output: &Type) -> bool {
        match output {
            Type::Group(group) => is_never(&group.elem),
            other => matches!(other, Type::Never(_)),
        }
    }
    matches!(output, ReturnType::Type(_, output) if is_never(output))
}
