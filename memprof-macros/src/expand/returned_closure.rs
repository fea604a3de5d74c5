//! An `async fn` that returns `impl Fn(..)` gives its closure that signature, which the async block
//! would not. A coercion to `dyn Fn(..)` gives it too, so the closure is put through one.

use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ImplItemFn, Path, Stmt, TypeImplTrait, TypeParamBound};

use super::{ends_with, local, mentions};

pub fn keep_signature(function: &mut ImplItemFn) {
    let mut bounds = FnBounds(Vec::new());
    bounds.visit_return_type_mut(&mut function.sig.output);
    if let [bound] = bounds.0.as_slice()
        && !mentions(bound.to_token_stream(), "impl")
        && let Some(Stmt::Expr(tail, None)) = function.block.stmts.last_mut()
        && let Some(closure) = closure(tail)
    {
        let slot = local("slot");
        *closure = Expr::Verbatim(quote!(::core::option::Option::unwrap({
            let mut #slot = ::core::option::Option::None;
            let _: &mut dyn #bound = #slot.insert(#closure);
            #slot
        })));
    }
}

/// The closure that `expr` is, or wraps in `Ok` or `Some`.
fn closure(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Closure(_) => Some(expr),
        Expr::Call(call) => {
            let wraps = matches!(&*call.func, Expr::Path(function)
                if ends_with(&function.path, &["Ok"]) || ends_with(&function.path, &["Some"]));
            call.args.first_mut().filter(|_| wraps).and_then(closure)
        }
        _ => None,
    }
}

struct FnBounds(Vec<Path>);

impl VisitMut for FnBounds {
    fn visit_type_impl_trait_mut(&mut self, opaque: &mut TypeImplTrait) {
        for bound in &opaque.bounds {
            if let TypeParamBound::Trait(bound) = bound
                && bound.lifetimes.is_none()
                && ["Fn", "FnMut", "FnOnce"]
                    .iter()
                    .any(|name| ends_with(&bound.path, &[name]))
            {
                self.0.push(bound.path.clone());
            }
        }
        visit_mut::visit_type_impl_trait_mut(self, opaque);
    }
}
