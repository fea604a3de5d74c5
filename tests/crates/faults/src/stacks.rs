//! Stacks that are deep, small, not the thread's own, or being unwound by somebody else.

use std::backtrace::Backtrace;
use std::hint::black_box;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};
use std::{panic, ptr, thread};

use crate::load::Load;

sites!(at_each_level, on_small_stack, in_coroutine, between_resumes);
sites!(in_hook, while_unwinding);

#[inline(never)]
fn descend(levels: u32) -> usize {
    let block = at_each_level(200);
    let below = if levels > 1 { descend(levels - 1) } else { 0 };
    below + black_box(block).len()
}

pub fn recursion() {
    assert_eq!(descend(10_000), 2_000_000);
}

/// The thread allocates with half of its 64 KiB in use, saves a profile, and ends the process.
pub fn small_stack() {
    #[inline(never)]
    fn half_full() {
        let filler = [0_u8; 32 << 10];
        black_box(&filler);
        (0..1000).for_each(|_| drop(on_small_stack(1000)));
        drop(on_small_stack(1_000_000));
        black_box(&filler);
    }
    let work = || {
        half_full();
        let profile = memprof::snapshot();
        profile.save("small.memprof").unwrap();
        let read = memprof::Profile::open("small.memprof").unwrap();
        assert!(read.report().contains("on_small_stack"));
        std::process::exit(6);
    };
    let thread = thread::Builder::new().stack_size(64 << 10).spawn(work);
    _ = thread.expect("a thread starts").join();
}

/// The resumer's context, and the coroutine's.
static CONTEXTS: AtomicPtr<libc::ucontext_t> = AtomicPtr::new(ptr::null_mut());

/// # Safety
///
/// The caller is context `from`, and the other one is suspended.
unsafe fn switch(from: usize) {
    let contexts = CONTEXTS.load(Relaxed);
    // SAFETY: there are two contexts, and the caller vouches for their states.
    let failed = unsafe { libc::swapcontext(contexts.add(from), contexts.add(1 - from)) };
    assert_eq!(failed, 0);
}

extern "C" fn coroutine_body() {
    loop {
        (0..20).for_each(|_| drop(in_coroutine(1000)));
        // SAFETY: this is the coroutine, and its resumer waits.
        unsafe { switch(1) };
    }
}

/// Ten coroutines, one after another. Each has 64 KiB between two pages that cannot be read, is
/// resumed by two threads, and is unmapped while it is suspended.
pub fn coroutine() {
    const GUARD: usize = 64 << 10;
    const STACK: usize = 64 << 10;
    let resume = || {
        for _ in 0..5 {
            // SAFETY: the coroutine is suspended, and only one thread resumes it at a time.
            unsafe { switch(0) };
            drop(between_resumes(10_000));
        }
    };
    for _ in 0..10 {
        // SAFETY: all zeros is a valid context. The stack is mapped for as long as it is used.
        unsafe {
            let mut contexts: [libc::ucontext_t; 2] = std::mem::zeroed();
            let contexts = contexts.as_mut_ptr();
            let (length, kind) = (STACK + 2 * GUARD, libc::MAP_PRIVATE | libc::MAP_ANON);
            let mapping = libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, kind, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            let (own, stack) = (contexts.add(1), mapping.byte_add(GUARD));
            libc::mprotect(stack, STACK, libc::PROT_READ | libc::PROT_WRITE);
            libc::getcontext(own);
            ((*own).uc_stack.ss_sp, (*own).uc_stack.ss_size) = (stack, STACK);
            libc::makecontext(own, coroutine_body, 0);
            CONTEXTS.store(contexts, Relaxed);
            resume();
            thread::spawn(resume).join().unwrap();
            libc::munmap(mapping, length);
        }
    }
}

struct AllocatesInDrop;

impl Drop for AllocatesInDrop {
    fn drop(&mut self) {
        drop(while_unwinding(5000));
    }
}

#[inline(never)]
fn fail(round: u32) {
    let _guard = AllocatesInDrop;
    panic!("round {round}");
}

/// Four threads panic 50 times each. The hook captures a backtrace, and now and then names it.
pub fn panics() {
    static NAMED: AtomicU32 = AtomicU32::new(0);
    let load = Load::start();
    panic::set_hook(Box::new(|panic| {
        drop(in_hook(10_000));
        let backtrace = Backtrace::force_capture();
        if panic.payload_as_str() == Some("round 49") {
            let is_named = backtrace.to_string().contains("fail");
            NAMED.fetch_add(is_named.into(), Relaxed);
        }
    }));
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for round in 0..50 {
                    let payload = panic::catch_unwind(|| fail(round)).unwrap_err();
                    assert_eq!(payload.downcast_ref(), Some(&format!("round {round}")));
                }
            });
        }
    });
    drop(panic::take_hook());
    load.stop();
    assert_eq!(NAMED.load(Relaxed), 4);
}
