//! What stands in where there is no operating system to ask, as on wasm32. Nothing is recorded there.

use std::ffi::CStr;

pub(crate) fn pid() -> u32 {
    1
}

pub(crate) fn pin_own_module() {}

/// There is no environment.
pub fn with_env<R>(_name: &CStr, read: impl FnOnce(Option<&[u8]>) -> R) -> R {
    read(None)
}

/// There is no exit.
pub fn at_exit(_handler: extern "C" fn()) -> bool {
    false
}

/// There is no standard error.
pub fn write_stderr(_text: &str) {}
