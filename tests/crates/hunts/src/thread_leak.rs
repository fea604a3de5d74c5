//! Each connection gets a thread, which waits for a message that never comes.

use std::sync::mpsc;
use std::thread;

use crate::{Hunt, pause};

fn watch() -> (mpsc::SyncSender<()>, thread::JoinHandle<()>) {
    let (stop, stopped) = mpsc::sync_channel(0);
    (stop, thread::spawn(move || _ = stopped.recv()))
}

pub fn run(hunt: &Hunt) {
    for _ in 0..600 {
        let (stop, watcher) = watch();
        pause(3);
        if hunt.mended {
            drop(stop);
            watcher.join().unwrap();
        } else {
            std::mem::forget(stop);
        }
    }
    hunt.end();
}
