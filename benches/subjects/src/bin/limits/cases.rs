//! Programs that strain memprof's own memory, and its pauses.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread::{self, Builder};
use std::time::{Duration, Instant};

use subjects::{figure, status_bytes};

pub fn run(name: &str, count: usize) {
    match name {
        "threads" => threads(count),
        "requests" => requests(count),
        "stacks" | "dump" | "metrics" => stacks(name, count),
        "blocks" => blocks(count),
        "stall" => stall(count),
        "brief" => brief(),
        _ => panic!("there is no case {name}"),
    }
}

fn note_memory() {
    for (name, field) in [("resident", "VmRSS:"), ("mapped", "VmSize:")] {
        figure(name, status_bytes("self", field).expect("this is Linux"));
    }
}

fn scramble(number: usize) -> usize {
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize
}

/// Allocates from a stack of its own for each value of the low `depth` bits of `path`.
#[inline(never)]
fn descend(path: usize, depth: u32) -> Vec<u8> {
    #[inline(never)]
    fn turn<const WAY: u8>(path: usize, depth: u32) -> Vec<u8> {
        black_box((descend(path >> 1, depth - 1), WAY)).0
    }
    black_box(match (depth, path & 1) {
        (0, _) => Vec::with_capacity(32),
        (_, 0) => turn::<0>(path, depth),
        _ => turn::<1>(path, depth),
    })
}

fn small() -> Builder {
    Builder::new().stack_size(128 << 10)
}

fn threads(count: usize) {
    let all = Barrier::new(count + 1);
    thread::scope(|threads| {
        for _ in 0..count {
            let work = || {
                (0..3000).for_each(|path| _ = descend(path, 20));
                [all.wait(), all.wait()]
            };
            small().spawn_scoped(threads, work).expect("a thread");
        }
        all.wait();
        note_memory();
        all.wait();
    });
}

fn requests(count: usize) {
    let (names, all) = (
        Vec::from_iter((0..20).map(|it| format!("step {it}"))),
        Barrier::new(64),
    );
    let serve = || {
        descend(0, 20);
        names
            .iter()
            .for_each(|name| drop(memprof::scope(name.clone())));
        all.wait();
    };
    for batch in 0..count / 64 {
        thread::scope(|threads| {
            for request in 64 * batch..64 * batch + 64 {
                let thread = small().name(format!("request {}", scramble(request) % 1000));
                thread.spawn_scoped(threads, serve).expect("a thread");
            }
        });
    }
    note_memory();
    let began = Instant::now();
    (0..100).for_each(|_| _ = black_box(memprof::totals()));
    figure("totals_ns", began.elapsed().as_nanos() as u64 / 100);
}

fn stacks(then: &str, count: usize) {
    (0..count).for_each(|it| std::mem::forget(descend(scramble(it), 24)));
    note_memory();
    let began = Instant::now();
    if then == "metrics" {
        black_box(memprof::http::metrics().expect("memprof is recording"));
    } else if then == "dump" {
        let (sender, written) = std::sync::mpsc::channel();
        memprof::dump_at(memprof::Threshold::LiveBytes(1), move |_| {
            _ = sender.send(())
        });
        written.recv().expect("the callback is kept");
    }
    figure("took_ns", began.elapsed().as_nanos() as u64);
}

fn blocks(count: usize) {
    (0..count).for_each(|_| std::mem::forget(black_box(Box::new([1_u8; 24]))));
    note_memory();
}

/// Leaves glibc many holes, and times each allocation while another thread takes a snapshot.
fn stall(count: usize) {
    let mut all = Vec::from_iter((0..count).map(|_| Some(Box::new([1_u8; 136]))));
    (0..count / 2 * 3).for_each(|it| all[scramble(it) % (count / 2) * 2] = None);
    let allocate = || drop(black_box(Vec::<u8>::with_capacity(5000)));
    // glibc sorts the holes a few thousand at a time.
    (0..count / 2000).for_each(|_| allocate());
    let (snapshot, mut longest) = (thread::spawn(memprof::snapshot), Duration::ZERO);
    while !snapshot.is_finished() {
        let began = Instant::now();
        allocate();
        longest = longest.max(began.elapsed());
        thread::sleep(Duration::from_micros(100));
    }
    figure("longest_ns", longest.as_nanos() as u64);
    std::mem::forget(all);
}

fn brief() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(5) {
        (0..50).for_each(|path| _ = descend(path, 6));
    }
}
