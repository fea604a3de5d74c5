//! Each connection gets a thread, which waits for a message that never comes. The argument is their number.

use std::sync::{Mutex, mpsc};
use std::thread;

use crate::{Hunt, pause};

static WATCHERS: Mutex<Vec<mpsc::Sender<()>>> = Mutex::new(Vec::new());

#[inline(never)]
fn wait_for_stop() {
    let (stop, stopped) = mpsc::channel();
    let name = std::hint::black_box(String::from("watcher"));
    WATCHERS.lock().unwrap().push(stop);
    _ = stopped.recv();
    drop(name);
}

fn watch() -> thread::JoinHandle<()> {
    thread::spawn(|| {
        wait_for_stop();
    })
}

pub fn run(hunt: &Hunt) {
    for _ in 0..hunt.argument(0, 600) {
        let watcher = watch();
        pause(3);
        while hunt.mended && !watcher.is_finished() {
            WATCHERS.lock().unwrap().clear();
            thread::yield_now();
        }
    }
    hunt.end();
}
