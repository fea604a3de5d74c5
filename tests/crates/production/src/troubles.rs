//! Programs that make a report hard to get.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use crate::{LOCK, USE_LOCK, wait_for_test, with_lock};

fn terminate() {
    // SAFETY: sending a signal has no precondition.
    unsafe { libc::raise(libc::SIGTERM) };
}

pub fn raises() {
    terminate();
}

/// Exits with success as soon as the report has begun.
pub fn exits_meanwhile() {
    thread::spawn(terminate);
    let latest = std::path::Path::new(&std::env::var_os("MEMPROF_OUT").unwrap()).join("latest");
    while !latest.exists() {
        thread::yield_now();
    }
    std::process::exit(0);
}

/// Spends most of its time with the allocator's lock held.
pub fn churns() {
    USE_LOCK.store(true, SeqCst);
    println!("ready");
    loop {
        with_lock(|| (0..20).for_each(|step| _ = black_box(step)));
        drop(black_box(Box::new(0_u64)));
    }
}

/// No other thread can allocate, ever again.
pub fn holds_the_lock() {
    println!("locking");
    USE_LOCK.store(true, SeqCst);
    while LOCK.swap(true, SeqCst) {}
    println!("ready");
    loop {
        thread::sleep(Duration::from_secs(1));
    }
}

fn is_child() -> bool {
    // SAFETY: the program has no other thread, and memprof allows for a fork.
    unsafe { libc::fork() == 0 }
}

pub fn forks() {
    if is_child() {
        return terminate();
    }
    let mut status = 0;
    // SAFETY: the status is writable.
    unsafe { libc::wait(&mut status) };
    println!("the child died of {}", libc::WTERMSIG(status));
}

pub fn daemon() {
    if !is_child() {
        // SAFETY: the call only ends the process.
        unsafe { libc::_exit(0) };
    }
    memprof::restart_after_fork();
    wait_for_test();
    terminate();
}

const TOO_MUCH: usize = 1 << 60;

pub fn runs_out() {
    black_box(Vec::<u8>::with_capacity(TOO_MUCH));
}

/// Uses up its address space in small blocks.
pub fn fills_up() {
    wait_for_test();
    let limit = libc::rlimit {
        rlim_cur: 400 << 20,
        rlim_max: 400 << 20,
    };
    // SAFETY: the limit is readable.
    unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) };
    loop {
        std::mem::forget(black_box(Vec::<u8>::with_capacity(60_000)));
    }
}

pub fn survives() {
    for _ in 0..1000 {
        assert!(black_box(vec![0_u8]).try_reserve(TOO_MUCH).is_err());
    }
}

/// Ends as every panic does with `panic = "abort"`.
pub extern "C" fn cannot_unwind() {
    panic!("on purpose");
}

pub fn overflows(depth: u64) -> u64 {
    let frame = black_box([depth; 64]);
    if frame[0] == u64::MAX {
        0
    } else {
        overflows(depth + 1) + frame[1]
    }
}
