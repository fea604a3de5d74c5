//! Programs with many threads, blocks or processes, for what memprof itself needs.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread::{Builder, scope};

fn small() -> Builder {
    Builder::new().stack_size(256 << 10)
}

/// 200 threads, alive together, that each allocate 8 bytes from the same 1,000 stacks.
pub fn same_stacks() {
    let all_done = Barrier::new(200);
    scope(|threads| {
        for _ in 0..200 {
            let work = || {
                crate::stacks::distinct(1000);
                all_done.wait();
            };
            small().spawn_scoped(threads, work).expect("a thread");
        }
    });
}

/// 2,000 requests, 8 at a time, each with 20 scopes on a thread with one of 500 names.
pub fn requests() {
    let names: Vec<_> = (0..20).map(|step| format!("step {step}")).collect();
    let serve = || {
        for name in &names {
            let _step = memprof::scope(name.clone());
            black_box(Vec::<u8>::with_capacity(1000));
        }
    };
    for batch in 0..250 {
        scope(|threads| {
            for request in 8 * batch..8 * batch + 8 {
                let thread = small().name(format!("request {}", request % 500));
                thread.spawn_scoped(threads, serve).expect("a thread");
            }
        });
    }
    let totals = memprof::totals().expect("it is recording");
    print!("{}", totals.allocations);
}

/// Keeps 100,000 blocks that fill one of glibc's size classes exactly.
pub fn full_class() {
    (0..100_000).for_each(|_| std::mem::forget(black_box(Box::new([1_u8; 24]))));
}

/// Forks three workers that call `exit`.
pub fn prefork() {
    for _ in 0..3 {
        // SAFETY: the child only exits, and the parent waits for it.
        unsafe {
            match libc::fork() {
                0 => std::process::exit(0),
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
    }
}
