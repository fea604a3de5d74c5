//! Each task is 64 KiB, because of a buffer in a branch that one task in a hundred takes.

use std::{hint::black_box, sync::Arc};

use tokio::sync::Barrier;

use crate::Hunt;

const TASKS: usize = 1500;

async fn compress(id: usize) {
    let mut window = [0_u8; 64 << 10];
    window[id] = 1;
    tokio::task::yield_now().await;
    black_box(&window);
}

async fn session(id: usize, start: Arc<Barrier>) {
    start.wait().await;
    if id.is_multiple_of(100) {
        compress(id).await;
    }
}

async fn mended_session(id: usize, start: Arc<Barrier>) {
    start.wait().await;
    if id.is_multiple_of(100) {
        Box::pin(compress(id)).await;
    }
}

pub fn run(hunt: &Hunt) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let start = Arc::new(Barrier::new(TASKS));
    let spawn = |id| match hunt.mended {
        false => runtime.spawn(session(id, start.clone())),
        true => runtime.spawn(mended_session(id, start.clone())),
    };
    for task in Vec::from_iter((0..TASKS).map(spawn)) {
        runtime.block_on(task).unwrap();
    }
    hunt.end();
}
