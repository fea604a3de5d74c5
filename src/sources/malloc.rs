//! C's memory: the macro that turns its tracking on, and what keeps Rust's blocks out of it.

use std::alloc::{GlobalAlloc, Layout};

use memprof_runtime::malloc::Shield;

/// Records what C and C++ libraries allocate and what the program maps, in the domains `malloc`
/// and `mmap`. Put it in the program's own crate, beside the [`Allocator`](crate::Allocator):
///
/// ```
/// #[global_allocator]
/// static ALLOC: memprof::Allocator = memprof::Allocator::system();
/// memprof::track_malloc!();
/// # fn main() {}
/// ```
///
/// It gives the executable its own `malloc`, `free`, `mmap` and their relatives, which record each
/// call and pass it on. Rust's blocks stay in the domain `host` alone, whichever allocator serves
/// them.
///
/// It works on Linux with a dynamically linked glibc, on x86-64 and 64-bit ARM. Anywhere else it
/// compiles, records nothing, and the report says so.
#[macro_export]
macro_rules! track_malloc {
    () => {
        $crate::__private::interpose_malloc!();
    };
}

/// An allocator whose own calls of `malloc` and `mmap` are not recorded.
#[repr(transparent)]
pub(super) struct Shielded<A>(A);

// SAFETY: each call goes to `A` as it is.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Shielded<A> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _shield = Shield::raise();
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc(layout) }
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let _shield = Shield::raise();
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _shield = Shield::raise();
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let _shield = Shield::raise();
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.realloc(block, layout, size) }
    }
}
