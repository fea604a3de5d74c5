//! Macros for implementing wgpu's backend traits.

/// Methods that pass their arguments on to the same method of `self.inner`.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self, $($argument: $type),*) $(-> $result)? {
            self.inner.$name($($argument),*)
        }
    )*};
    ($(unsafe fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        unsafe fn $name(&self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps the contract of the very method that this calls.
            unsafe { self.inner.$name($($argument),*) }
        }
    )*};
}

/// Methods that a trait demands of a private type, and that nothing calls.
macro_rules! never_called {
    ($(fn $name:ident($($type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self, $(_: $type),*) $(-> $result)? {
            unreachable!(concat!("memprof never calls ", stringify!($name), " on this"))
        }
    )*};
}
