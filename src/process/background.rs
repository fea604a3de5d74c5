//! memprof's one background thread. It keeps the timeline and the history of sites, writes the
//! dumps, serves the endpoint, and does what a signal handler or the exiting thread asks for.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use memprof_runtime::os::{self, OwnThread, signal};
use memprof_runtime::{alarm, history, now_ns, oom_retry, scan, timeline};

use super::run::{self, Run};
use super::{dump, exit, folder, source, system, threshold, warn};

/// Something that is done again and again. It returns the nanoseconds until it is due next.
type Chore = fn(&Run) -> u64;

/// No file is opened before this time. A program that closes and reopens descriptors by number,
/// as a daemon does, does so as it starts.
const FIRST_FILE_NS: u64 = 5_000_000;

/// Chores come due at multiples of this, so that they share a waking. Waking costs more than most do.
const TICK_NS: u64 = 5_000_000;

/// How often the thread looks whether all of the program's have ended.
const BETWEEN_COUNTS_NS: u64 = 250_000_000;

/// Starts this process's thread, unless it has one. False if it cannot, or may not.
pub(super) fn start() -> bool {
    static STARTED_IN: AtomicU32 = AtomicU32::new(0);
    if run::current().is_some_and(|run| !run.settings.thread) {
        return false;
    }
    let pid = std::process::id();
    if STARTED_IN.swap(pid, Relaxed) == pid {
        return true;
    }
    let started = OwnThread::spawn(work).is_some();
    if started {
        signal::serve();
        alarm::ring();
    } else {
        warn("cannot start a thread, so there is no timeline, dump or report at a signal");
    }
    started
}

fn work() {
    signal::note_background_thread();
    oom_retry::wait_on_this_thread();
    let Some(run) = run::current() else { return };
    let first_dump_ns = now_ns().saturating_add(between_dumps_ns(run));
    let mut chores: [(Chore, u64); _] = [
        (timeline_point, FIRST_FILE_NS),
        (|_| history::add_point(), 0),
        (|_| system::watch(), FIRST_FILE_NS),
        (|_| system::resident::glance(), FIRST_FILE_NS),
        (|_| scan::by_clock(), 0),
        (threshold::look, 0),
        (timed_dump, first_dump_ns),
        #[cfg(feature = "http")]
        (super::http::turn, 0),
    ];
    let mut count_threads_ns = BETWEEN_COUNTS_NS;
    loop {
        if now_ns() >= count_threads_ns {
            // A process ends with its last thread, and this one must not keep it alive.
            if os::is_last_thread() {
                return exit::as_last_thread(run);
            }
            count_threads_ns = on_a_tick(now_ns() + BETWEEN_COUNTS_NS, BETWEEN_COUNTS_NS);
        }
        for (chore, due_ns) in &mut chores {
            _ = catch_unwind(|| answer_requests(run));
            if now_ns() >= *due_ns {
                // A chore that panics is not done again, and the others go on.
                let wait_ns = catch_unwind(|| chore(run)).unwrap_or(u64::MAX);
                *due_ns = on_a_tick(wait_ns.saturating_add(now_ns()), wait_ns);
            }
        }
        let next_ns = chores.iter().map(|&(_, due_ns)| due_ns).min();
        let wait_ns = next_ns
            .unwrap_or(u64::MAX)
            .min(count_threads_ns)
            .saturating_sub(now_ns());
        alarm::sleep(Duration::from_nanos(wait_ns));
    }
}

/// The nearest tick, unless the wait is too short for that.
fn on_a_tick(due_ns: u64, wait_ns: u64) -> u64 {
    match wait_ns > TICK_NS / 2 {
        true => due_ns.saturating_add(TICK_NS / 2) / TICK_NS * TICK_NS,
        false => due_ns,
    }
}

fn answer_requests(run: &Run) {
    #[cfg(target_os = "linux")]
    memprof_runtime::os::exit_handoff::run_if_asked(exit::report);
    if signal::ending().is_some() {
        exit::report();
    }
    if let Some(asked) = signal::take_dump_request()
        && let () = scan::now(false, Duration::MAX)
        && let Some(path) = dump::SIGNALLED.add(run, asked.name().into())
    {
        warn(&format!(
            "{}: dump in {}",
            asked.name(),
            folder::shown(&path)
        ));
    }
}

fn timeline_point(_: &Run) -> u64 {
    source::notify(source::Event::Tick);
    // The point starts the heaps' recent highs anew.
    system::resident::note_highs();
    timeline::add_point()
}

fn between_dumps_ns(run: &Run) -> u64 {
    let every = run.settings.dump_every.unwrap_or(Duration::MAX);
    every.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn timed_dump(run: &Run) -> u64 {
    dump::TIMED.add(run, "timer".into());
    between_dumps_ns(run)
}
