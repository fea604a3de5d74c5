//! Threads that C started, which use C's memory to their last instruction.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::null_mut;

use crate::load::Load;

/// Goes through each of the locks that C's blocks and mappings take.
pub fn churn(round: u32) {
    let size = round as usize % 5000 + 1;
    let (access, kind) = (libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: each block and mapping is new, and is given back once.
    unsafe {
        let small = black_box(libc::malloc(size));
        libc::free(black_box(libc::realloc(small, 70_000 + size)));
        libc::free(black_box(libc::strdup(black_box(c"by libc".as_ptr()))).cast());
        let pages = libc::mmap(null_mut(), 3 << 16, access, kind, -1, 0);
        assert_ne!(pages, libc::MAP_FAILED);
        for part in [1, 0, 2] {
            assert_eq!(libc::munmap(pages.byte_add(part << 16), 1 << 16), 0);
        }
    }
}

extern "C" fn at_thread_exit(block: *mut c_void) {
    churn(1);
    // SAFETY: the key's value is a block that nothing else has.
    unsafe { libc::free(block) }
}

/// Returns a block for the thread that joins it to free.
extern "C" fn worker(key: *mut c_void) -> *mut c_void {
    (0..20).for_each(churn);
    // SAFETY: the key exists. libc frees the text of an unknown error after the keys' values.
    unsafe {
        black_box(libc::strerror(9999));
        libc::pthread_setspecific(key.addr() as _, libc::malloc(100_000));
        libc::malloc(100_000)
    }
}

/// A hundred threads come and go under load, four at a time.
pub fn c_threads() {
    let live =
        || ["malloc", "mmap"].map(|it| memprof::domain_totals(it).map_or(0, |it| it.live_bytes));
    let (before, load, mut key) = (live(), Load::start(), 0);
    // SAFETY: each thread is joined once, and its result freed.
    unsafe {
        assert_eq!(
            libc::pthread_key_create(&raw mut key, Some(at_thread_exit)),
            0
        );
        let key = std::ptr::without_provenance_mut(key as usize);
        for _ in 0..25 {
            let threads = [(); 4].map(|()| {
                let mut thread = std::mem::zeroed();
                assert_eq!(
                    libc::pthread_create(&raw mut thread, null_mut(), worker, key),
                    0
                );
                thread
            });
            for thread in threads {
                let mut block = null_mut();
                libc::pthread_join(thread, &raw mut block);
                libc::free(block);
            }
        }
    }
    load.stop();
    // glibc keeps a little for the stacks that it caches.
    let after = live();
    assert!(
        after[0] < before[0] + 50_000 && after[1] == before[1],
        "{before:?} to {after:?}"
    );
}
