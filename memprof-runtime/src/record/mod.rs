//! From an event to the ledger.
//!
//! An allocation comes in through [`hooks`]. Its stack and the thread's open [`scope`]s give its
//! site (`locate`), and the thread's shard of the ledger counts it there.

mod credit;
pub(crate) mod domain;
pub mod hooks;
pub(crate) mod locate;
#[cfg_attr(not(interposes), path = "no_malloc.rs")]
pub mod malloc;
mod predictor;
pub(crate) mod sample;
pub mod scope;
pub(crate) mod state;
pub(crate) mod thread;
