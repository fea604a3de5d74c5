//! The hook through which an allocator other than glibc's says what it holds.

use std::sync::OnceLock;

static FREE_BYTES: OnceLock<fn() -> Option<u64>> = OnceLock::new();

/// Tells memprof how to ask your allocator for the resident bytes that it holds free, so that a
/// `retention` finding can tell them from the memory of C libraries. glibc needs no such call.
///
/// `ask` runs on any thread: when a profile is taken, and now and then as the resident set moves.
/// Only the first call has an effect.
///
/// ```
/// # fn resident() -> Option<u64> { None }
/// # fn allocated() -> Option<u64> { None }
/// // With jemalloc, these two are `stats.resident` and `stats.allocated`.
/// memprof::set_allocator_free_bytes(|| resident()?.checked_sub(allocated()?));
/// ```
pub fn set_allocator_free_bytes(ask: fn() -> Option<u64>) {
    _ = FREE_BYTES.set(ask);
}

pub(super) fn allocator_free_bytes() -> Option<u64> {
    std::panic::catch_unwind(FREE_BYTES.get()?).ok()?
}
