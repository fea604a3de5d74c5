//! A user's first program, with known sizes. `newcomer exit` ends it with `process::exit(4)`, and
//! `newcomer wait` waits to be interrupted.

use std::hint::black_box;
use std::task::{Context, Waker};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

#[memprof::track_mem]
#[inline(never)]
fn load_table() -> Vec<u8> {
    black_box(vec![1; 3_000_000])
}

#[memprof::track_mem]
async fn fetch() -> Vec<u8> {
    black_box(vec![2; 50_000])
}

#[inline(never)]
fn work() {
    for _ in 0..100 {
        black_box(Vec::<u8>::with_capacity(1000));
    }
}

fn main() {
    let table = load_table();
    let fetched = std::pin::pin!(fetch()).poll(&mut Context::from_waker(Waker::noop()));
    assert!(fetched.is_ready());
    memprof::checkpoint("loaded");
    if cfg!(target_family = "wasm") {
        let _scope = memprof::scope("work");
        work();
        assert!(memprof::snapshot().report().contains("off"));
        return;
    }
    for _ in 0..200 {
        std::thread::spawn(work).join().expect("it does not panic");
    }
    match std::env::args().nth(1).as_deref() {
        Some("exit") => std::process::exit(4),
        Some("wait") => std::thread::sleep(std::time::Duration::from_secs(60)),
        _ => {}
    }
    println!("{} bytes", table.len());
}
