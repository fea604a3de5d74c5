//! `service NAME [ARGUMENT]` runs one small program under memprof. Those that wait for a test
//! print `ready`, and end when their input does.

mod figures;
mod handlers;
mod server;
mod troubles;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// The system's allocator behind one lock, which a test can have held at a bad moment.
struct Locked;

static USE_LOCK: AtomicBool = AtomicBool::new(false);
static LOCK: AtomicBool = AtomicBool::new(false);

fn with_lock<R>(work: impl FnOnce() -> R) -> R {
    if !USE_LOCK.load(SeqCst) {
        return work();
    }
    while LOCK.swap(true, SeqCst) {
        std::thread::sleep(std::time::Duration::from_micros(20));
    }
    let result = work();
    LOCK.store(false, SeqCst);
    result
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Locked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        with_lock(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        with_lock(|| unsafe { System.dealloc(block, layout) })
    }
}

#[global_allocator]
static ALLOC: memprof::Allocator<Locked> = memprof::Allocator::new(Locked);

/// What a profile of any of the programs shows as live.
#[inline(never)]
fn hold_table() -> Vec<u8> {
    black_box(vec![1; 3 << 20])
}

/// Tells the test to go on, and waits for its next line or the end of its input.
fn wait_for_test() {
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let argument = || arguments.get(1).expect("an argument").as_str();
    let _table = hold_table();
    match arguments.first().expect("the name of a program").as_str() {
        "waits" => wait_for_test(),
        "tokio" => handlers::tokio(),
        "ctrlc" => handlers::ctrlc(),
        "ctrlc-if-free" => handlers::ctrlc_if_free(),
        "signal-hook" => handlers::signal_hook(),
        "chains" => handlers::chains(),
        "ignores" => handlers::ignores(),
        "sigwaits" => handlers::sigwaits(),
        "restores" => handlers::restores(argument()),
        "runs-child" => handlers::runs_child(),
        "raises" => troubles::raises(),
        "exits-meanwhile" => troubles::exits_meanwhile(),
        "churns" => troubles::churns(),
        "holds-the-lock" => troubles::holds_the_lock(),
        "forks" => troubles::forks(),
        "daemon" => troubles::daemon(),
        "runs-out" => troubles::runs_out(),
        "fills-up" => troubles::fills_up(),
        "survives" => troubles::survives(),
        "cannot-unwind" => troubles::cannot_unwind(),
        "overflows" => _ = troubles::overflows(0),
        "samples" => figures::samples(argument()),
        "steers" => figures::steers(),
        "breaks-a-limit" => figures::breaks_a_limit(),
        "crosses" => figures::crosses(),
        "serves" => server::serve(argument() == "leaking"),
        other => panic!("no program is called {other}"),
    }
    println!("done");
}
