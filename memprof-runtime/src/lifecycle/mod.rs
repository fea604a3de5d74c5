//! memprof's own threads, and how the process ends: by `exit`, by a signal, or out of memory.

pub mod alarm;
#[cfg(target_os = "linux")]
pub mod exit_handoff;
pub mod oom_retry;
pub(crate) mod own_thread;
#[cfg_attr(not(unix), path = "no_signals.rs")]
pub mod signal;
pub(crate) mod signal_names;
