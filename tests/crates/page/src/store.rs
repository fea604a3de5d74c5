//! `photo-store [deaf]`: a static that keeps what another line makes, threads that never end, a
//! block of C's and a mapping, all of known sizes. With `deaf`, one thread cannot be stopped.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().holders();
memprof::track_malloc!();

const MIB: usize = 1 << 20;

#[derive(Clone)]
struct Pixel {
    _colour: u32,
}

struct Photo {
    _pixels: Vec<Pixel>,
}

static ALBUM: Mutex<BTreeMap<u32, Box<Photo>>> = Mutex::new(BTreeMap::new());
static CAPTIONS: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static STARTED: Barrier = Barrier::new(2);

fn main() {
    #[cfg(unix)]
    if std::env::var_os("RUST_ONLY").is_none() {
        foreign::take();
    }
    reserve_captions();
    for id in 0..10 {
        remember(id, develop());
        thread::spawn(watch);
        STARTED.wait();
        memprof::checkpoint(format!("photo {id}"));
        thread::sleep(Duration::from_millis(40));
    }
    black_box(memprof::snapshot());
    // The last scan is not the fullest.
    ALBUM.lock().unwrap().pop_last();
}

/// 1 MiB, of which a quarter is used.
fn reserve_captions() {
    let mut captions = Vec::with_capacity(MIB / 8);
    captions.resize(MIB / 32, 1);
    *CAPTIONS.lock().unwrap() = captions;
}

fn develop() -> Vec<Pixel> {
    let mut pixels = Vec::with_capacity(MIB / 2);
    pixels.resize(MIB / 2, Pixel { _colour: 1 });
    pixels
}

fn remember(id: u32, pixels: Vec<Pixel>) {
    let photo = Box::new(Photo { _pixels: pixels });
    ALBUM.lock().unwrap().insert(id, photo);
}

#[memprof::track_mem]
fn watch() {
    #[cfg(unix)]
    if std::env::args().any(|it| it == "deaf") {
        foreign::block_signals();
    }
    STARTED.wait();
    loop {
        thread::park();
    }
}

#[cfg(unix)]
mod foreign {
    use std::sync::atomic::{AtomicPtr, Ordering};
    use std::{mem, ptr};

    use super::MIB;

    static KEPT: AtomicPtr<libc::c_void> = AtomicPtr::new(ptr::null_mut());

    /// 8 MiB from `malloc`, and a mapping of 64 MiB, of which 4 MiB are touched.
    pub fn take() {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANON,
        );
        // SAFETY: both are new memory, which is checked and then written within its size.
        unsafe {
            let block = libc::malloc(8 * MIB);
            let mapping = libc::mmap(ptr::null_mut(), 64 * MIB, access, kind, -1, 0);
            assert!(!block.is_null() && mapping != libc::MAP_FAILED);
            block.write_bytes(1, 8 * MIB);
            mapping.write_bytes(1, 4 * MIB);
            KEPT.store(block, Ordering::Relaxed);
        }
    }

    pub fn block_signals() {
        // SAFETY: the set is plain data, which is filled before it is used.
        unsafe {
            let mut all = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
        }
    }
}
