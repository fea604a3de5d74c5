//! Takes the place of `std` or `core`, which every crate loads without naming it.
//!
//! It has all of the real crate's items. Its prelude has another `#[global_allocator]`, and in an
//! executable it brings memprof's allocator with it.

#![no_std]

#[cfg(not(of_std))]
extern crate core as real;
#[cfg(executable)]
extern crate memprof_allocator as _;
#[cfg(of_std)]
extern crate std as real;

pub use real::*;

pub mod prelude {
    pub use real::prelude::*;

    macro_rules! with_our_attribute {
        ($($edition:ident)*) => {$(
            pub mod $edition {
                pub use memprof_attribute::global_allocator;
                pub use real::prelude::$edition::*;
            }
        )*};
    }
    with_our_attribute!(v1 rust_2015 rust_2018 rust_2021 rust_2024);
}
