//! Keeps memprof out of a graphics driver that is shutting down.
//!
//! A driver is loaded after memprof starts, so its exit handlers run before the report at exit,
//! and beside the background thread. A handler registered after the driver's runs before them.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

static EXITING: AtomicBool = AtomicBool::new(false);
static VISITS: AtomicUsize = AtomicUsize::new(0);

/// Leave to call the driver. The exit of the process waits a moment for it to drop.
pub(super) struct Visit(());

impl Visit {
    /// `None` once the process is exiting.
    pub(super) fn begin() -> Option<Self> {
        VISITS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| !EXITING.load(SeqCst))
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        VISITS.fetch_sub(1, SeqCst);
    }
}

/// To be called for each new device, whose driver may be newer than the last handler.
pub(super) fn watch_for_exit() {
    // SAFETY: the handler is a plain function that does not unwind.
    unsafe { atexit(stop_visits) };
}

extern "C" fn stop_visits() {
    let (is_first, start) = (!EXITING.swap(true, SeqCst), Instant::now());
    while is_first && VISITS.load(SeqCst) > 0 && start.elapsed() < Duration::from_millis(500) {
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// It runs itself again, as a process that loads a driver between two devices and exits.
    #[test]
    fn visits_stop_before_a_later_driver_shuts_down() {
        extern "C" fn shut_driver_down() {
            eprintln!("visits had stopped: {}", Visit::begin().is_none());
        }
        if std::env::var_os("LOAD_DRIVER").is_some() {
            watch_for_exit();
            // SAFETY: the handler is a plain function that does not unwind.
            unsafe { atexit(shut_driver_down) };
            return watch_for_exit();
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = test_support::run(child.arg("a_later_driver").env("LOAD_DRIVER", "1"));
        assert!(String::from_utf8_lossy(&output.stderr).contains("visits had stopped: true"));
    }
}
