//! The expressions that begin a call of a tracked function.

use proc_macro2::TokenStream;
use quote::quote;

use crate::parse::{Limits, Options};

/// Writes the start of one function's calls.
pub struct Call<'a> {
    options: &'a Options,
    /// The path of memprof's plumbing.
    pub private: TokenStream,
}

impl<'a> Call<'a> {
    pub fn new(options: &'a Options) -> Self {
        let memprof = options.memprof();
        Self {
            options,
            private: quote!(#memprof::__private),
        }
    }

    /// A value that keeps the call open on this thread until it drops.
    pub fn guard(&self) -> TokenStream {
        let private = &self.private;
        let guard = quote!(__MEMPROF_CALLSITE.enter(__memprof_name));
        let guard = match self.limits() {
            Some(limits) => quote!(#private::LimitedGuard::new(#guard, #limits)),
            None => guard,
        };
        self.with_items(self.with_options(quote!(guard), guard))
    }

    /// A call that goes on in a future: it has the methods `resume` and `wrap`.
    pub fn suspended(&self) -> TokenStream {
        let private = &self.private;
        let call = quote!(#private::Call::new(&__MEMPROF_CALLSITE, __memprof_name));
        let call = match self.limits() {
            Some(limits) => quote!(#private::LimitedCall::new(#call, #limits)),
            None => call,
        };
        self.with_items(self.with_options(quote!(call), call))
    }

    /// Passes `expression` through that method of the options, if any is set.
    fn with_options(&self, method: TokenStream, expression: TokenStream) -> TokenStream {
        let private = &self.private;
        let (all_threads, counters) = (self.options.all_threads, self.options.hardware_counters);
        match all_threads || counters {
            true => quote!(#private::Options::#method(
                #private::Options { all_threads: #all_threads, hardware_counters: #counters },
                #expression,
            )),
            false => expression,
        }
    }

    /// Item names have no hygiene, so they get a block that the user's code is not in.
    fn with_items(&self, expression: TokenStream) -> TokenStream {
        let private = &self.private;
        let name = match &self.options.name {
            Some(name) => quote!(#private::String::from(#name)),
            None => quote!(#private::enclosing_path(__memprof_name)),
        };
        let name = match &self.options.purpose {
            Some(purpose) => quote!(#private::with_purpose(#name, #purpose)),
            None => name,
        };
        quote!({
            static __MEMPROF_CALLSITE: #private::Callsite = #private::Callsite::new();
            fn __memprof_name() -> #private::String {
                #name
            }
            #expression
        })
    }

    fn limits(&self) -> Option<TokenStream> {
        let private = &self.private;
        let limits @ Limits {
            allocations,
            allocated_bytes,
            peak_bytes,
            report,
        } = &self.options.limits;
        let [allocations, allocated_bytes, peak_bytes] = [allocations, allocated_bytes, peak_bytes]
            .map(|limit| match limit {
                Some(limit) => quote!(::core::option::Option::Some(#limit)),
                None => quote!(::core::option::Option::None),
            });
        // The panic is written here so that it carries the user's file and line.
        let panic = match report {
            true => quote!(::core::option::Option::None),
            false => quote!(::core::option::Option::Some(|text| ::core::panic!(
                "{}", text
            ))),
        };
        limits.any().then(|| {
            quote!({
                static __MEMPROF_REPORTS: #private::Reports = #private::Reports::new();
                &const {
                    #private::Limits {
                        name: __memprof_name,
                        allocations: #allocations,
                        allocated_bytes: #allocated_bytes,
                        peak_bytes: #peak_bytes,
                        panic: #panic,
                        reports: &__MEMPROF_REPORTS,
                    }
                }
            })
        })
    }
}
