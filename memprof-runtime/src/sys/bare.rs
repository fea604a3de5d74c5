//! What stands in where there is no operating system to ask, as on wasm32. Nothing is recorded there.

pub(crate) fn pid() -> u32 {
    1
}

pub(crate) fn pin_own_module() {}

/// There is no standard error.
pub fn write_stderr(_text: &str) {}

pub(crate) fn before_console_ends_process(_wait: fn()) {}
