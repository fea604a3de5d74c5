//! The recording half of memprof. It has no public API of its own: use the `memprof` crate.
//!
//! An allocation comes in through [`hooks`]. Its stack is found (`unwind`), and with the thread's
//! open [`scope`]s that gives its site (`locate`). The `ledger` counts it. [`snapshot()`] copies
//! all of it out as [`raw`] data.

pub mod alarm;
mod clock;
pub mod domain;
mod histogram;
pub mod history;
pub mod hooks;
mod ledger;
pub mod limits;
mod locate;
pub mod os;
mod random;
pub mod raw;
mod reset;
mod room;
mod sample;
pub mod scope;
pub mod shortage;
mod snapshot;
mod state;
mod store;
mod successors;
mod thread;
pub mod timeline;
mod unwind;

pub use clock::now_ns;
pub use locate::{Unwinding, checked_stacks, set_table_bytes, set_unwinding};
pub use raw::Mode;
pub use reset::{Totals, reset_all, reset_peak, totals};
pub use room::with_room;
pub use sample::{DEFAULT_SAMPLE_BYTES, MAX_SAMPLE_BYTES, set_sample_bytes};
pub use snapshot::snapshot;
pub use state::{is_forked, is_recording, mode};
pub use thread::{internal, uncounted};
