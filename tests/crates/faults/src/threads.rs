//! Threads that contend, come and go, and hand blocks to each other.

use std::cell::Cell;
use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::{ptr, thread};

use crate::totals;

sites!(under_lock, in_thread, in_local_drop, in_key_drop, produced);

/// parking_lot allocates while it parks a thread, and holds its own locks meanwhile.
pub fn contention() {
    let (blocks, started) = (parking_lot::Mutex::new(Vec::new()), Barrier::new(65));
    thread::scope(|threads| {
        let _until_all_run = blocks.lock();
        for _ in 0..64 {
            threads.spawn(|| {
                started.wait();
                for round in 0..100 {
                    let mut blocks = blocks.lock();
                    blocks.push(under_lock(500));
                    if round % 25 == 0 {
                        parking_lot::MutexGuard::unlock_fair(blocks);
                    }
                }
            });
        }
        started.wait();
    });
    assert_eq!(blocks.into_inner().len(), 6400);
}

/// Frees the block that its thread made, and makes one that stays.
struct AllocatesInDrop(Cell<Vec<u8>>);

impl Drop for AllocatesInDrop {
    fn drop(&mut self) {
        std::mem::forget(in_local_drop(200));
    }
}

thread_local! {
    static LOCAL: AllocatesInDrop = const { AllocatesInDrop(Cell::new(Vec::new())) };
}

static KEY: AtomicU32 = AtomicU32::new(0);
static KEY_DROPS: AtomicU32 = AtomicU32::new(0);

/// Makes the key whose value says in which round of a thread's destructors it allocates.
fn make_key() {
    extern "C" fn destructor(rounds: *mut c_void) {
        match rounds.addr() {
            1 => {
                drop(in_key_drop(300));
                KEY_DROPS.fetch_add(1, Relaxed);
            }
            rounds => allocate_in_round(rounds - 1),
        }
    }
    let mut key = 0;
    // SAFETY: `key` is writable.
    let failed = unsafe { libc::pthread_key_create(&mut key, Some(destructor)) };
    assert_eq!(failed, 0);
    KEY.store(key, Relaxed);
}

/// glibc runs four rounds. From the second on, memprof's own destructor has run.
fn allocate_in_round(round: usize) {
    // SAFETY: the key exists, and its value is only a number.
    unsafe { libc::pthread_setspecific(KEY.load(Relaxed), ptr::without_provenance(round)) };
}

pub fn short_threads() {
    make_key();
    for _ in 0..100 {
        let threads: [_; 100] = std::array::from_fn(|number| {
            let work = move || {
                LOCAL.with(|local| local.0.set(in_thread(100)));
                allocate_in_round(number % 4 + 1);
            };
            thread::Builder::new().stack_size(128 << 10).spawn(work)
        });
        for thread in threads {
            thread.expect("a thread starts").join().unwrap();
        }
    }
    assert_eq!(KEY_DROPS.load(Relaxed), 10_000);
}

/// Threads of C's, whose first allocation comes in a destructor. If asked for, half of them have a
/// handle of std's, which is gone by then.
pub fn foreign_threads(with_handles: bool) {
    static WITH_HANDLES: AtomicU32 = AtomicU32::new(0);
    WITH_HANDLES.store(with_handles.into(), Relaxed);
    extern "C" fn body(number: *mut c_void) -> *mut c_void {
        if WITH_HANDLES.load(Relaxed) == 1 && (number.addr() / 4).is_multiple_of(2) {
            black_box(thread::current().id());
        }
        allocate_in_round(number.addr() % 4 + 1);
        ptr::null_mut()
    }
    make_key();
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
    for first in (0..1000).step_by(20) {
        let threads: [_; 20] = std::array::from_fn(|offset| {
            let (mut thread, number) = (0, ptr::without_provenance_mut(first + offset));
            // SAFETY: `thread` is writable, and the argument is only a number.
            let failed = unsafe { libc::pthread_create(&mut thread, ptr::null(), body, number) };
            assert_eq!(failed, 0);
            thread
        });
        for thread in threads {
            // SAFETY: each thread is joined once.
            assert_eq!(unsafe { libc::pthread_join(thread, ptr::null_mut()) }, 0);
        }
    }
    assert_eq!(KEY_DROPS.load(Relaxed), 1000);
}

#[inline(never)]
fn regrown(block: &mut Vec<u8>, size: usize) {
    block.reserve_exact(size - block.len());
    black_box(block);
}

/// Two pipelines of three threads: one allocates, one reallocates, one frees. One block in 100
/// grows past the size from which tags are kept in a table.
pub fn handover() {
    const BLOCKS: usize = 5000;
    let finished = AtomicU32::new(0);
    thread::scope(|threads| {
        for _ in 0..2 {
            let (made, to_grow) = mpsc::sync_channel::<Vec<u8>>(500);
            let (grown, to_free) = mpsc::sync_channel::<Vec<u8>>(500);
            threads.spawn(move || (0..BLOCKS).for_each(|_| made.send(produced(200)).unwrap()));
            threads.spawn(move || {
                for (number, mut block) in to_grow.into_iter().enumerate() {
                    regrown(&mut block, if number % 100 == 0 { 100_000 } else { 600 });
                    grown.send(block).unwrap();
                }
            });
            threads.spawn(|| {
                let intact = to_free.into_iter().filter(|block| *block == [1; 200]);
                let intact = intact.count();
                finished.fetch_add(1, Relaxed);
                assert_eq!(intact, BLOCKS);
            });
        }
        let (mut before, mut midway) = (totals(), None);
        while midway.is_none() || finished.load(Relaxed) < 2 {
            let snapshot = memprof::snapshot();
            let now = totals();
            assert!(now.allocations >= before.allocations, "{before:?} {now:?}");
            assert!(now.live_bytes <= now.peak_bytes, "{now:?}");
            // A free that is seen before its allocation must not wrap around.
            assert!(now.peak_bytes < 20 << 20, "{now:?}");
            before = now;
            if midway.is_none() && now.allocations > BLOCKS as u64 {
                midway = Some(snapshot);
            }
        }
        midway.unwrap().save("midway.memprof").unwrap();
    });
}
