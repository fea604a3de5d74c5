//! Writes the tracked item. The user's tokens keep their spans, and so their errors and lints.

mod async_fn;
mod block;
mod call;
mod returned_closure;
mod returned_future;

use proc_macro2::{Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Block, Expr, Ident, ImplItemFn, Path, Stmt, parse_quote};

use crate::parse::{Options, Target};
use call::Call;

pub fn target(options: &Options, target: Target) -> TokenStream {
    match target {
        Target::Function(item) => function(options, item),
        Target::Impl(item) => block::implementation(options, item),
        Target::Trait(item) => block::default_methods(options, item),
        Target::Module(item) => block::module(options, item),
    }
}

fn function(options: &Options, mut function: ImplItemFn) -> TokenStream {
    let call = Call::new(options);
    if function.sig.asyncness.is_none() {
        if !returned_future::track(&call, &mut function) {
            let (guard, enter) = (local("_memprof_guard"), call.guard());
            prepend(&mut function.block, quote!(let #guard = #enter;));
        }
    } else if async_fn::must_follow_instrument(&function) {
        let (memprof, written) = (options.memprof(), &options.written);
        function
            .attrs
            .push(parse_quote!(#[#memprof::track_mem(#written)]));
    } else {
        returned_closure::keep_signature(&mut function);
        async_fn::track(&call, &mut function);
    }
    function.into_token_stream()
}

/// A variable that the user's code cannot name.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn verbatim(statements: TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(statements), None)
}

/// Puts statements before the first one that runs. Leading items stay in front, for
/// `clippy::items_after_statements`.
fn prepend(block: &mut Block, statements: TokenStream) {
    let items = block
        .stmts
        .iter()
        .take_while(|statement| matches!(statement, Stmt::Item(_)));
    block.stmts.insert(items.count(), verbatim(statements));
}

/// Whether the tokens hold this variable or keyword, in code or in a format string.
fn mentions(tokens: TokenStream, name: &str) -> bool {
    let (mut after_dot, mut joined) = (false, false);
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Ident(ident) => !after_dot && ident.unraw() == name,
            TokenTree::Group(group) => mentions(group.stream(), name),
            TokenTree::Literal(text) => text.to_string().contains(&format!("{{{name}")),
            TokenTree::Punct(_) => false,
        };
        // `.name` is a field or a method; `..name` is the variable.
        (after_dot, joined) = match &token {
            TokenTree::Punct(mark) if mark.as_char() == '.' => {
                (!joined, mark.spacing() == Spacing::Joint)
            }
            _ => (false, false),
        };
        found
    })
}

fn ends_with(path: &Path, names: &[&str]) -> bool {
    let mut segments = path.segments.iter().rev();
    names
        .iter()
        .rev()
        .all(|name| segments.next().is_some_and(|last| last.ident == name))
}
