//! The lines that a user would write by hand, over the program's own allocator if it has one.

use std::alloc::{GlobalAlloc, Layout, System};

use memprof::{Allocator, Mode};

/// Off unless `MEMPROF_MODE` is set, so that a child with an emptied environment prints nothing.
#[cfg_attr(not(own_memprof), global_allocator)]
static RECORDING: Allocator<Underlying> = Allocator::new(Underlying).mode(Mode::Off);

#[cfg(malloc)]
memprof::track_malloc!();

/// What `attribute.rs` makes of a `#[global_allocator]`.
#[repr(C)]
struct Own {
    allocator: &'static (dyn GlobalAlloc + Sync),
    type_and_module: fn() -> [&'static str; 2],
}

// SAFETY: `attribute.rs` and `no_own_allocator.rs` define it with this layout.
unsafe extern "Rust" {
    safe static __MEMPROF_OWN_ALLOCATOR: Option<&'static Own>;
}

/// Defines an allocator that hands each call to `$some`, or to `$other` if that is `None`.
macro_rules! either {
    ($name:ident, $some:expr, $other:expr) => {
        struct $name;

        // SAFETY: the choice is the same for the whole run, so a block returns to its maker.
        unsafe impl GlobalAlloc for $name {
            either!($some, $other, alloc(layout: Layout) -> *mut u8);
            either!($some, $other, alloc_zeroed(layout: Layout) -> *mut u8);
            either!($some, $other, dealloc(block: *mut u8, layout: Layout) -> ());
            either!($some, $other, realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8);
        }
    };
    ($some:expr, $other:expr, $method:ident($($name:ident: $type:ty),*) -> $result:ty) => {
        #[inline(always)]
        unsafe fn $method(&self, $($name: $type),*) -> $result {
            // SAFETY: the caller's promises are passed on.
            unsafe {
                match $some {
                    Some(own) => own.allocator.$method($($name),*),
                    None => $other.$method($($name),*),
                }
            }
        }
    };
}

either!(Underlying, __MEMPROF_OWN_ALLOCATOR, System);

/// In a program that depends on memprof, its own allocator may record already.
#[cfg(own_memprof)]
mod own_memprof {
    use std::sync::LazyLock;

    use super::*;

    static ALREADY_RECORDING: LazyLock<Option<&Own>> =
        LazyLock::new(|| __MEMPROF_OWN_ALLOCATOR.filter(|own| may_record(own)));

    /// A type of the program's own could hide memprof's, and each block would then count twice.
    fn may_record(own: &Own) -> bool {
        let [type_name, module] = (own.type_and_module)();
        let program = module.split("::").next();
        let mut paths = type_name.split(['<', '>', ',', ' ', '&']);
        paths.any(|path| [Some("memprof"), program].contains(&path.split("::").next()))
    }

    either!(Once, *ALREADY_RECORDING, RECORDING);

    #[global_allocator]
    static ONCE: Once = Once;
}
