//! Threads that keep every part of the recorder busy while something else happens.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

sites!(load_block);

/// The threads run until [`Load::stop`], or else until the process ends.
pub struct Load {
    stopped: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Load {
    /// Returns once every thread has done one round.
    pub fn start() -> Self {
        let kinds: [fn(u32); _] = [small_blocks, large_blocks, crate::c_memory::churn, readings];
        let stopped = Arc::new(AtomicBool::new(false));
        let running = Arc::new(Barrier::new(kinds.len() + 1));
        let threads = kinds.map(|work| {
            let (stopped, running) = (stopped.clone(), running.clone());
            thread::spawn(move || {
                work(0);
                running.wait();
                (1..).take_while(|_| !stopped.load(Relaxed)).for_each(work);
            })
        });
        running.wait();
        Self {
            stopped,
            threads: threads.into(),
        }
    }

    pub fn stop(self) {
        self.stopped.store(true, Relaxed);
        for thread in self.threads {
            thread.join().expect("the load does not panic");
        }
    }
}

/// The bits of `path` choose among 64 stacks.
#[inline(never)]
fn wander(path: u32, levels: u32) -> usize {
    match (levels, path % 2) {
        (0, _) => load_block(40).len(),
        (_, 0) => black_box(wander(path / 2, levels - 1)) + 1,
        _ => black_box(wander(path / 2, levels - 1) * 3),
    }
}

fn small_blocks(round: u32) {
    black_box(wander(round, 6));
}

/// These take the locks of the table of addresses, and move the peak.
fn large_blocks(round: u32) {
    let mut block = load_block(70_000);
    block.reserve_exact(round as usize % 50_000);
    assert_eq!(black_box(block)[69_999], 1);
}

/// These take the locks that readers take.
fn readings(_: u32) {
    drop(memprof::snapshot());
    black_box(memprof::totals());
}
