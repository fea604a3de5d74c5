//! Programs that end at a bad moment, or in surroundings that have changed.

use std::sync::mpsc;
use std::{env, fs, process, thread};

use crate::load::Load;

sites!(held);

/// Leaves 1 MiB live, in 1024 blocks.
#[inline(never)]
pub fn plain() {
    (0..1024).for_each(|_| std::mem::forget(held(1024)));
    std::hint::black_box(());
}

/// A thread other than the main one exits, while threads allocate, start and end.
pub fn exit_under_load() {
    let _load = Load::start();
    thread::spawn(|| {
        plain();
        process::exit(5);
    });
    loop {
        _ = thread::spawn(|| drop(std::hint::black_box(Box::new(0_u64)))).join();
    }
}

/// A timer's handler calls `exit` while the thread is almost surely in `malloc`, with its lock.
pub fn exit_in_handler() {
    extern "C" fn exit(_: libc::c_int) {
        // SAFETY: it is not safe in a handler, but many programs do it and get away with it.
        unsafe { libc::exit(6) }
    }
    // SAFETY: the handler has the right type, and zeros are a valid timer.
    unsafe {
        libc::signal(libc::SIGALRM, exit as *const () as usize);
        let mut timer: libc::itimerval = std::mem::zeroed();
        timer.it_value.tv_usec = 20_000;
        libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut());
    }
    loop {
        // SAFETY: the block is freed once. Its size is past the caches that need no lock.
        unsafe { libc::free(std::hint::black_box(libc::malloc(5000))) };
    }
}

/// Closes every descriptor but the standard ones, again and again, as the background thread reads.
pub fn close_descriptors() {
    let start = std::time::Instant::now();
    while start.elapsed().as_millis() < 100 {
        // SAFETY: this program has none of them open.
        (3..8).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    }
    plain();
}

pub fn stderr_locked() {
    let (locked, wait) = mpsc::channel();
    thread::spawn(move || {
        let _held = (std::io::stderr().lock(), std::io::stdout().lock());
        locked.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    wait.recv().unwrap();
    plain();
}

/// A thread goes on logging, so that a file which gets the stream's number gets its lines too.
pub fn stderr_closed() {
    // SAFETY: std takes a closed standard stream for one that discards what is written.
    unsafe { libc::close(libc::STDERR_FILENO) };
    thread::spawn(|| {
        loop {
            eprintln!("a line of the program's log");
        }
    });
    plain();
}

/// Moves to another directory, and removes it.
pub fn changed_directory() {
    fs::create_dir("elsewhere").unwrap();
    env::set_current_dir("elsewhere").unwrap();
    fs::remove_dir("../elsewhere").unwrap();
    plain();
}

/// Puts another executable in the place of its own, as a rebuild or an upgrade does.
pub fn replaced_binary() {
    let own = env::current_exe().unwrap();
    assert!(own.starts_with(env::current_dir().unwrap()), "run a copy");
    fs::copy("/bin/sh", "newer").unwrap();
    fs::rename("newer", own).unwrap();
    plain();
}
