//! The `#[track_mem]` attribute of memprof. Use it through the `memprof` crate.

#![forbid(unsafe_code)]

mod expand;
mod parse;

use proc_macro::TokenStream;
use quote::ToTokens;

// The user's documentation is on the re-export in `memprof`, where its examples can run.
#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn track_mem(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse::without_inherited(item.into());
    match parse::request(options.into(), item.clone()) {
        Ok(Some((options, target))) => expand::target(&options, target),
        Ok(None) => item,
        Err(error) => {
            // The item stays, so that its users do not add errors of their own.
            let mut tokens = error.into_compile_error();
            item.to_tokens(&mut tokens);
            tokens
        }
    }
    .into()
}
