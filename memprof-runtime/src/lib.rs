//! The recording half of memprof. It has no public API of its own: use the `memprof` crate.
//!
//! Each layer imports only from those after it: `lifecycle`, `snapshot`, `record`, `ledger`,
//! `unwind`, `store`, `sys`, `data`.

mod data;
mod ledger;
mod lifecycle;
mod record;
mod snapshot;
mod store;
mod sys;
mod unwind;

#[cfg(feature = "source")]
pub use data::source;
pub use data::{limits, raw, raw::Mode};
pub use lifecycle::own_thread::with_large_stack;
pub use lifecycle::{alarm, oom_retry};
pub use record::locate::{Unwinding, checked_stacks, set_unwinding};
pub use record::sample::{DEFAULT_SAMPLE_BYTES, MAX_SAMPLE_BYTES, set_sample_bytes};
pub use record::state::{is_forked, is_recording, mode};
pub use record::thread::{internal, uncounted};
pub use record::{hooks, malloc, scope};
pub use snapshot::reset::{Totals, reset_all, reset_peak, totals};
pub use snapshot::{copy::outline, history, resident, scan, tables::Tables, timeline};
pub use store::budget::set_table_bytes;
pub use sys::clock::now_ns;

/// Kinds of memory other than the heap.
pub mod domain {
    pub use crate::record::domain::{
        Held, MAX_BYTES, declare, mark_frees_unseen, mark_of, marked, record, record_marked,
        site_here,
    };
    pub use crate::snapshot::timeline::set_gauge;
}

/// The process and the operating system.
pub mod os {
    #[cfg(target_os = "linux")]
    pub use crate::lifecycle::exit_handoff;
    pub use crate::lifecycle::{own_thread::OwnThread, signal, signal_names::Signal};
    #[cfg(unix)]
    pub use crate::sys::close_in_forked_children;
    #[cfg(windows)]
    pub use crate::sys::if_exit_is_skipped;
    pub use crate::sys::{
        PageFaults, SUPPORTED, at_exit, is_last_thread, page_faults, read_file, resident_bytes,
        thread_cpu_ns, with_env, write_stderr,
    };
}
