//! What can go wrong while a scan stops the threads and reads their memory.

use std::hint::black_box;
use std::io::{Error, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};
use std::{ptr, thread};

sites!(kept);

static KEPT: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// Scans again and again while each of `loads` repeats on a thread. The last scan is saved.
fn scan_beside(loads: &[&(dyn Fn() + Sync)]) {
    KEPT.lock().unwrap().extend((0..100).map(|_| kept(1000)));
    let (done, started) = (AtomicBool::new(false), Barrier::new(loads.len() + 1));
    thread::scope(|threads| {
        for load in loads {
            threads.spawn(|| {
                load();
                started.wait();
                while !done.load(Relaxed) {
                    load();
                }
            });
        }
        started.wait();
        let last = std::panic::catch_unwind(|| {
            (0..10).for_each(|_| drop(memprof::snapshot()));
            memprof::snapshot()
        });
        done.store(true, Relaxed);
        last.unwrap().save("scanned.memprof").unwrap();
    });
}

pub fn threads_come_and_go() {
    let load = || assert_eq!(thread::spawn(|| vec![1_u8; 100]).join().unwrap().len(), 100);
    scan_beside(&[&load, &load]);
}

/// One thread never takes a signal, and another takes every signal for its own.
pub fn signals_blocked() {
    /// Returns the set.
    fn block_all() -> libc::sigset_t {
        // SAFETY: the set is filled in before it is used.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
            all
        }
    }

    let allocate = || {
        block_all();
        drop(black_box(vec![1_u8; 300_000]));
    };
    let wait = || {
        let limit = libc::timespec {
            tv_sec: 0,
            tv_nsec: 300_000_000,
        };
        // SAFETY: the set and the time are valid.
        let signal = unsafe { libc::sigtimedwait(&block_all(), ptr::null_mut(), &limit) };
        assert_eq!(signal, -1);
    };
    scan_beside(&[&allocate, &wait]);
}

/// Threads hold the locks of C's allocator most of the time, and move a buffer full of pointers.
pub fn inside_malloc() {
    // SAFETY: the block is freed once.
    let in_c = || unsafe { libc::free(black_box(libc::malloc(5000))) };
    let moving = Mutex::new(Vec::from_iter((0..20_000).map(Box::new)));
    let resize = || {
        let mut moving = moving.lock().unwrap();
        moving.reserve(50_000);
        moving.shrink_to_fit();
    };
    scan_beside(&[&in_c, &in_c, &resize]);
}

/// No call fails, and none ends early.
pub fn blocking_calls() {
    const WAIT: Duration = Duration::from_millis(30);
    let timed = |call: &dyn Fn() -> libc::c_int| {
        let start = Instant::now();
        assert_eq!(call(), 0, "{}", Error::last_os_error());
        assert!(start.elapsed() >= WAIT);
    };
    let (micros, none) = (WAIT.as_micros() as i64, ptr::null_mut);
    // SAFETY: it takes no pointer.
    let sleep = || timed(&|| unsafe { libc::usleep(micros as u32) });
    // SAFETY: there are no entries.
    let poll = || timed(&|| unsafe { libc::poll(ptr::null_mut(), 0, (micros / 1000) as i32) });
    let select = || {
        // SAFETY: there are no sets, and the time is valid.
        timed(&|| unsafe {
            libc::select(
                0,
                none(),
                none(),
                none(),
                &mut libc::timeval {
                    tv_sec: 0,
                    tv_usec: micros,
                },
            )
        })
    };
    let receive = || {
        let (mut near, mut far) = UnixStream::pair().unwrap();
        near.set_read_timeout(Some(Duration::from_secs(200)))
            .unwrap();
        thread::spawn(move || {
            thread::sleep(WAIT);
            far.write_all(b"x").unwrap();
        });
        assert_eq!(near.read(&mut [0]).unwrap(), 1);
    };
    scan_beside(&[&sleep, &poll, &select, &receive]);
}

/// One thread forks whenever it can, and one is not stopped, so it forks in the middle of scans.
pub fn fork() {
    let fork = || {
        // SAFETY: the child only uses the allocator, which glibc and memprof prepare for that.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                // This is a new high, so the child scans too.
                drop(black_box(vec![1_u8; 50 << 20]));
                libc::_exit(7);
            }
            let mut status = 0;
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
            assert_eq!(libc::WEXITSTATUS(status), 7);
        }
    };
    let unstoppable = || {
        // SAFETY: the set is emptied before it is used.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, libc::SIGURG);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
        }
        fork();
    };
    scan_beside(&[&fork, &unstoppable]);
}

/// Of two live blocks, one has protected pages and the other unmapped ones.
pub fn unreadable_blocks() {
    const BYTES: usize = 1 << 20;
    let [protected, unmapped] = [(); 2].map(|()| vec![1_usize; BYTES / 2].leak());
    let pages = |block: &mut [usize]| {
        block
            .as_mut_ptr()
            .map_addr(|it| it.next_multiple_of(BYTES))
            .cast()
    };
    // SAFETY: the pages lie inside blocks that are never used or freed again.
    unsafe {
        assert_eq!(libc::mprotect(pages(protected), BYTES, libc::PROT_NONE), 0);
        assert_eq!(libc::munmap(pages(unmapped), 4096), 0);
    }
    scan_beside(&[]);
}
