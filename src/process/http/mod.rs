//! The endpoint that `MEMPROF_LISTEN` asks for.
//!
//! It has no thread. The background thread gives it turns between its other chores, and no turn
//! waits for a client.

mod allowance;
pub mod api;
mod bodies;
mod connection;
mod listener;
mod request;
mod response;
mod server;

use std::sync::Mutex;

use super::run::Run;
use super::warn;
use listener::Listener;
use request::Rules;
use server::Server;

/// Filled at the start, and from then on used by the background thread alone.
static SERVER: Mutex<Option<Server>> = Mutex::new(None);

/// Opens the port, if one is asked for, and says what came of it. Call it before the background
/// thread starts.
pub(super) fn start(run: &Run) {
    let Some(address) = run.settings.listen else {
        return;
    };
    let opened = Rules::new(address.ip(), run.settings.token.clone())
        .and_then(|rules| Ok((Listener::open(address)?, rules)));
    match (opened, SERVER.lock()) {
        (Ok((listener, rules)), Ok(mut server)) => {
            warn(&format!("serving on http://{}/", listener.address()));
            *server = Some(Server::new(listener, rules));
        }
        (Err(why), _) => warn(&format!("not serving on {address}: {why}")),
        (_, Err(_)) => {}
    }
}

/// A chore for the background thread.
pub(super) fn turn(_: &Run) -> u64 {
    // In a child the lock may be held for ever, and the port is the parent's.
    if memprof_runtime::is_forked() {
        return u64::MAX;
    }
    let Ok(mut slot) = SERVER.lock() else {
        return u64::MAX;
    };
    match slot.as_mut().map(Server::turn) {
        Some(Some(pause)) => pause.as_nanos() as u64,
        Some(None) => {
            warn("no longer serving: the program closed memprof's socket");
            // Its descriptors' numbers may be the program's by now.
            std::mem::forget(slot.take());
            u64::MAX
        }
        None => u64::MAX,
    }
}
