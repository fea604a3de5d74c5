//! Goes last on the linker's command line, so it is used only if no crate defines this symbol.

#![no_std]

#[unsafe(no_mangle)]
static __MEMPROF_OWN_ALLOCATOR: Option<&u8> = None;
