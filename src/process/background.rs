//! memprof's one background thread, which keeps the timeline and the history of sites.

use std::time::Duration;

use memprof_runtime::os::OwnThread;
use memprof_runtime::{alarm, history, now_ns, timeline};

/// Something that is done again and again. It returns the nanoseconds until it is due next.
type Chore = fn() -> u64;

const CHORES: [Chore; 2] = [timeline_point, history::add_point];

pub(super) fn start() {
    if OwnThread::spawn(work).is_none() {
        super::warn("cannot start a thread, so there is no timeline");
    }
}

fn timeline_point() -> u64 {
    crate::gpu::tick();
    timeline::add_point()
}

fn work() {
    let mut due_ns = [0; CHORES.len()];
    loop {
        for (chore, due_ns) in CHORES.iter().zip(&mut due_ns) {
            if now_ns() >= *due_ns {
                *due_ns = chore().saturating_add(now_ns());
            }
        }
        let next_ns = due_ns.into_iter().min().unwrap_or(u64::MAX);
        alarm::sleep(Duration::from_nanos(next_ns.saturating_sub(now_ns())));
    }
}
