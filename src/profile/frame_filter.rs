//! The frame filter: which frames no reader wants to see.

use super::names::{Origin, Symbol};

/// What a frame means for the stack that it is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Shown,
    /// A shim that only passes a call on.
    Shim,
    /// Hidden, like all of std, until the program's own code has begun.
    StartUp,
    /// std calls `main`, a thread's closure or a test from here.
    Begin,
    /// The way into the allocator. It and all that it calls are hidden.
    Allocator,
    /// One of memprof's wrappers, which may call the user's code.
    Wrapper,
    /// memprof's recording. It and all that it calls are hidden.
    Recorder,
}

const ALLOCATOR: &[&str] = &[
    "alloc::alloc::",
    "alloc::raw_vec::",
    "alloc::boxed::box_new_uninit",
    "std::alloc::",
    "operator new",
];
const ALLOCATOR_ENTRIES: &[&str] = &["__rust_alloc", "__rust_realloc", "__rg_", "__rdl_"];
const SHIMS: &[&str] = &[
    "core::ops::function::",
    "core::panic::unwind_safe::",
    "std::panic::catch_unwind",
    "std::panicking::catch_unwind",
    "std::panicking::do_call",
    "std::panicking::try",
    "alloc::boxed::call",
    "alloc::vec::Vec::push_mut",
    "alloc::vec::push_mut",
    "hashbrown::raw::alloc::",
    "hashbrown::raw::RawTableInner::",
    // These are to GPU memory what the allocator's entries are to the heap.
    "wgpu::api::device::Device::create_buffer",
    "wgpu::api::device::Device::create_texture",
    "wgpu::api::device::Device as DeviceExt>",
    "wgpu::api::queue::Queue::write_",
];

const NATIVE_START_UP: &[&str] = &[
    "_start",
    "start",
    "main",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "start_thread",
    "thread_start",
    "_pthread_start",
    "BaseThreadInitThunk",
    "RtlUserThreadStart",
];

pub(super) fn role(symbol: &Symbol) -> Role {
    let name = symbol.function.as_str();
    let path = name.trim_start_matches('<');
    let last = name.rsplit("::").next().unwrap_or(name);
    let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|it| text.starts_with(it));
    let is_std = symbol.origin == Origin::Std;

    if starts(last, ALLOCATOR_ENTRIES)
        || name.contains(" as GlobalAlloc>")
        || starts(path, ALLOCATOR)
    {
        Role::Allocator
    } else if path.starts_with("memprof_runtime::") {
        Role::Recorder
    } else if path.starts_with("memprof::") {
        Role::Wrapper
    } else if last == "__rust_begin_short_backtrace" {
        Role::Begin
    } else if last == "__rust_try" || starts(path, SHIMS) || is_std && name.contains(" as Fn") {
        Role::Shim
    } else if is_native_start_up(symbol) {
        Role::StartUp
    } else {
        Role::Shown
    }
}

fn is_native_start_up(symbol: &Symbol) -> bool {
    let name = symbol.function.as_str();
    let unnamed_in_libc = ["libc.so", "libc-", "libpthread", "ld-", "0x"];
    symbol.origin == Origin::Native
        && (NATIVE_START_UP.contains(&name)
            || name.starts_with("__libc_start")
            || unnamed_in_libc.iter().any(|it| name.starts_with(it)))
}
