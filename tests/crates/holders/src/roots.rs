//! Each kind of root, with a block of a size of its own.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::hint::black_box;
use std::sync::{Barrier, LazyLock, Mutex, OnceLock};

static PLAIN: OnceLock<Vec<u8>> = OnceLock::new();
static LAZY: LazyLock<String> = LazyLock::new(|| "a secret. ".repeat(20_000));
static SPARE: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static RING: Mutex<VecDeque<u64>> = Mutex::new(VecDeque::new());
static TABLE: Mutex<Option<HashMap<u64, u64>>> = Mutex::new(None);
static WORDS: OnceLock<(&str, Vec<&str>)> = OnceLock::new();

thread_local! {
    static LOCAL: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[inline(never)]
fn worker(ready: &Barrier) {
    LOCAL.set(vec![1; 300_000]);
    let block = vec![1_u8; 400_000];
    black_box(&block);
    ready.wait();
    ready.wait();
}

#[inline(never)]
fn lose() {
    std::mem::forget(black_box(vec![1_u8; 600_000]));
}

pub fn each_kind() {
    PLAIN.set(vec![1; 100_000]).unwrap();
    black_box(LAZY.len());
    let (mut spare, mut ring) = (Vec::with_capacity(1000), VecDeque::with_capacity(1000));
    spare.resize(250, 0);
    ring.resize(900, 0);
    ring.drain(..800);
    (*SPARE.lock().unwrap(), *RING.lock().unwrap()) = (spare, ring);
    *TABLE.lock().unwrap() = Some(HashMap::from_iter((0..100).map(|key| (key, key))));
    let text: &str = "two words ".repeat(70_000).leak();
    WORDS
        .set((text, text.split(' ').skip(1).take(10).collect()))
        .unwrap();
    // Its stack goes with it, so no stale pointer is left.
    std::thread::spawn(lose).join().unwrap();

    let (ready, block) = (Barrier::new(2), vec![1_u8; 500_000]);
    std::thread::scope(|threads| {
        threads.spawn(|| worker(&ready));
        ready.wait();
        crate::save();
        ready.wait();
    });
    black_box(&block);
}
