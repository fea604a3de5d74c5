//! Times functions that allocate nothing, with and without `#[track_mem]`.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use subjects::{cpu_ns, figure};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const CALLS: u64 = 1_000_000;

#[inline(never)]
fn bare(value: u64) -> u64 {
    black_box(value)
}

#[memprof::track_mem]
#[inline(never)]
fn tracked(value: u64) -> u64 {
    black_box(value)
}

async fn bare_async(value: u64) -> u64 {
    black_box(value)
}

#[memprof::track_mem]
async fn tracked_async(value: u64) -> u64 {
    black_box(value)
}

#[inline(never)]
fn poll_once(future: impl Future<Output = u64>) -> u64 {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("these futures await nothing"),
    }
}

fn time(name: &str, call: impl Fn(u64) -> u64) {
    // The first call names the scope.
    black_box(call(0));
    let start = cpu_ns();
    for value in 0..CALLS {
        black_box(call(value));
    }
    figure(name, cpu_ns() - start);
}

fn main() {
    // Printing allocates, and the first allocation starts memprof.
    figure("calls", CALLS);
    time("bare_ns", bare);
    time("tracked_ns", tracked);
    time("bare_async_ns", |value| poll_once(bare_async(value)));
    time("tracked_async_ns", |value| poll_once(tracked_async(value)));
}
