//! Plain functions that return a future, as `#[async_trait]` methods do. What runs before the
//! future is made and the future itself are one call.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ImplItemFn, Item, Macro, ReturnType, Stmt, Type, TypeParamBound};

use super::{Call, ends_with, local, mentions, prepend};

/// Wraps each future that the function returns. If there is none, changes nothing and says so.
pub fn track(call: &Call, function: &mut ImplItemFn) -> bool {
    let (begun, resumed) = (local("memprof_call"), local("memprof_resumed"));
    let begin = call.suspended();
    // With nothing to run first, the call begins at the first poll, as that of an `async fn` does.
    let runs_first = match function.block.stmts.as_mut_slice() {
        [Stmt::Expr(only, None)] => async_block(only).is_none(),
        _ => true,
    };
    let (start, suspend) = match runs_first {
        true => (
            quote!(let mut #begun = #begin; let #resumed = #begun.resume();),
            quote!(::core::mem::drop(#resumed);),
        ),
        false => (quote!(let #begun = #begin;), quote!()),
    };
    let future = local("future");
    let mut results = Results {
        all_are_futures: is_opaque_future(&function.sig.output),
        wrap: &|made| quote!(match (#made,) { (#future,) => { #suspend #begun.wrap(#future) } }),
        found: false,
    };
    results.visit_block_mut(&mut function.block);
    results.tail(&mut function.block);
    if results.found {
        prepend(&mut function.block, start);
    }
    results.found
}

/// Finds the expressions that a function returns.
struct Results<'a> {
    /// The return type is an `impl Future` that the wrapper also satisfies.
    all_are_futures: bool,
    wrap: &'a dyn Fn(&Expr) -> TokenStream,
    found: bool,
}

impl Results<'_> {
    fn tail(&mut self, block: &mut Block) {
        match block.stmts.last_mut() {
            Some(Stmt::Expr(tail, None)) => self.result(tail),
            Some(tail @ Stmt::Macro(_)) if self.all_are_futures => {
                if let Ok(mut expr) = syn::parse2(quote!(#tail)) {
                    self.result(&mut expr);
                    *tail = Stmt::Expr(expr, None);
                }
            }
            _ => {}
        }
    }

    fn result(&mut self, expr: &mut Expr) {
        match expr {
            _ if diverges(expr) => {}
            _ if self.all_are_futures => self.replace(expr),
            Expr::Block(inner) if inner.label.is_none() => self.tail(&mut inner.block),
            Expr::Unsafe(inner) => self.tail(&mut inner.block),
            Expr::Match(choice) => {
                choice
                    .arms
                    .iter_mut()
                    .for_each(|arm| self.result(&mut arm.body));
            }
            Expr::If(choice) => {
                self.tail(&mut choice.then_branch);
                if let Some((_, otherwise)) = &mut choice.else_branch {
                    self.result(otherwise);
                }
            }
            _ => {
                if let Some(block) = async_block(expr) {
                    self.replace(block);
                }
            }
        }
    }

    fn replace(&mut self, future: &mut Expr) {
        let wrapped = (self.wrap)(future);
        // As an argument it can be a method's receiver, which a bare `match` cannot.
        *future = Expr::Verbatim(quote!(::core::convert::identity(#wrapped)));
        self.found = true;
    }
}

impl VisitMut for Results<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            // A `return` in these is not the function's.
            Expr::Async(_) | Expr::Closure(_) | Expr::Const(_) => {}
            Expr::Return(exit) => exit.expr.iter_mut().for_each(|value| self.result(value)),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

/// The async block that `expr` is, or only boxes or wraps in `Ok` or `Some`.
fn async_block(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Async(_) => Some(expr),
        Expr::Group(group) => async_block(&mut group.expr),
        Expr::Paren(inner) => async_block(&mut inner.expr),
        Expr::Cast(cast) => async_block(&mut cast.expr),
        Expr::MethodCall(call) if call.method == "boxed" || call.method == "boxed_local" => {
            async_block(&mut call.receiver)
        }
        Expr::Call(call) if call.args.len() == 1 => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            let holders: [&[&str]; 4] = [&["Box", "pin"], &["Box", "new"], &["Ok"], &["Some"]];
            let holds = holders.iter().any(|names| ends_with(&function.path, names));
            holds.then(|| async_block(&mut call.args[0]))?
        }
        _ => None,
    }
}

/// Whether `expr` plainly has no value to wrap.
fn diverges(expr: &Expr) -> bool {
    let panics = |call: &Macro| {
        let names = ["panic", "todo", "unimplemented", "unreachable"];
        names.iter().any(|name| ends_with(&call.path, &[name]))
    };
    let ends = |block: &Block| match block.stmts.last() {
        Some(Stmt::Expr(last, _)) => diverges(last),
        Some(Stmt::Macro(last)) => panics(&last.mac),
        _ => false,
    };
    match expr {
        Expr::Return(_) => true,
        Expr::Macro(call) => panics(&call.mac),
        Expr::Loop(_) => !mentions(quote!(#expr), "break"),
        Expr::Block(inner) => inner.label.is_none() && ends(&inner.block),
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::If(choice) => {
            let otherwise = choice.else_branch.as_ref();
            ends(&choice.then_branch) && otherwise.is_some_and(|(_, other)| diverges(other))
        }
        _ => false,
    }
}

fn is_opaque_future(output: &ReturnType) -> bool {
    let ReturnType::Type(_, output) = output else {
        return false;
    };
    let Type::ImplTrait(opaque) = &**output else {
        return false;
    };
    let traits = || {
        opaque.bounds.iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(&bound.path),
            _ => None,
        })
    };
    let kept = ["Future", "Send", "Sync", "Unpin"];
    traits().any(|path| ends_with(path, &["Future"]))
        && traits().all(|path| kept.iter().any(|name| ends_with(path, &[name])))
}
