//! A fast reader fills a channel that has no bound, and a slow writer drains it.

use std::hint::black_box;

use tokio::sync::mpsc;

use crate::{Hunt, pause};

fn read_block() -> Vec<u8> {
    vec![5; 64 << 10]
}

async fn push() {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let reader = move || (0..2000).for_each(|_| sender.send(read_block()).unwrap());
    // Waiting for it keeps the backlog the same on a busy machine.
    tokio::task::spawn_blocking(reader).await.unwrap();
    while let Some(block) = receiver.recv().await {
        black_box(block);
        pause(1);
    }
}

async fn push_with_bound() {
    let (sender, mut receiver) = mpsc::channel(16);
    let reader = move || (0..2000).for_each(|_| sender.blocking_send(read_block()).unwrap());
    tokio::task::spawn_blocking(reader);
    while let Some(block) = receiver.recv().await {
        black_box(block);
        pause(1);
    }
}

pub fn run(hunt: &Hunt) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    match hunt.mended {
        true => runtime.block_on(push_with_bound()),
        false => runtime.block_on(push()),
    }
    hunt.end();
}
