//! Stands in for `#[global_allocator]`, so that a program's own allocator goes under memprof's.

use proc_macro::{TokenStream, TokenTree};

/// Keeps the static, and exports it under the name that `allocator.rs` looks for.
#[proc_macro_attribute]
pub fn global_allocator(_: TokenStream, mut item: TokenStream) -> TokenStream {
    let export = match name_of_static(item.clone()) {
        Some(name) => EXPORT.replace("NAME", &name),
        None => "::core::compile_error!(\"an allocator must be a static\");".into(),
    };
    item.extend(export.parse::<TokenStream>());
    item
}

const EXPORT: &str = "
const _: () = {
    #[repr(C)]
    struct __Own(
        &'static dyn ::core::alloc::GlobalAlloc,
        fn() -> [&'static ::core::primitive::str; 2],
    );
    unsafe impl ::core::marker::Sync for __Own {}
    #[used]
    #[unsafe(no_mangle)]
    static __MEMPROF_OWN_ALLOCATOR: ::core::option::Option<&__Own> =
        ::core::option::Option::Some(&__Own(unsafe { &*&raw const NAME }, || [
            ::core::any::type_name_of_val(unsafe { &*&raw const NAME }),
            ::core::module_path!(),
        ]));
};";

fn name_of_static(item: TokenStream) -> Option<String> {
    let mut after_keyword = false;
    for token in item {
        match token {
            // A `macro_rules` macro wraps what it was given in a group with no brackets.
            TokenTree::Group(group) if group.delimiter() == proc_macro::Delimiter::None => {
                if after_keyword {
                    return Some(group.to_string());
                }
                if let Some(name) = name_of_static(group.stream()) {
                    return Some(name);
                }
            }
            TokenTree::Ident(word) => match word.to_string().as_str() {
                "static" => after_keyword = true,
                name if after_keyword && name != "mut" => return Some(name.into()),
                _ => {}
            },
            _ => {}
        }
    }
    None
}
