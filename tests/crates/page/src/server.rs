//! A server in miniature, of known sizes: an index, a spike, a leak and churn.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

const MIB: usize = 1 << 20;
const PAUSE: Duration = Duration::from_millis(40);

pub fn run() {
    let index = load_index();
    memprof::checkpoint("loaded");
    let mut sessions = Vec::with_capacity(16);
    for batch in 1..=12 {
        thread::sleep(PAUSE);
        sessions.push(remember_session());
        let worker = thread::Builder::new().name("worker".into());
        let worker = worker.spawn(|| (0..20_000).map(handle_request).sum::<usize>());
        black_box(worker.unwrap().join().unwrap());
        if batch == 8 {
            make_thumbnails();
        }
        memprof::checkpoint(format!("batch {batch}"));
    }
    black_box(index);
    std::mem::forget(sessions);
}

#[memprof::track_mem]
fn load_index() -> Vec<u8> {
    vec![1; 6 * MIB]
}

fn remember_session() -> Vec<u8> {
    vec![1; MIB]
}

#[memprof::track_mem]
fn handle_request(id: usize) -> usize {
    black_box(vec![1_u8; 40 + id % 400]).len()
}

#[memprof::track_mem]
fn make_thumbnails() {
    let photo = decode_photo();
    thread::sleep(PAUSE);
    let thumbnail = shrink_photo();
    thread::sleep(PAUSE);
    black_box((photo, thumbnail));
}

fn decode_photo() -> Vec<u8> {
    vec![1; 16 * MIB]
}

fn shrink_photo() -> Vec<u8> {
    vec![1; 2 * MIB]
}
