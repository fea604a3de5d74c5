//! `flawed NAME [mended]` runs a program with one flaw, or its twin without it.
//! A comment `// NAME` marks the line that the finding must name.

use std::alloc::{self, Layout};
use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::hint::black_box;
use std::time::Duration;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const MIB: usize = 1 << 20;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mended = arguments.get(1).is_some_and(|it| it == "mended");
    match arguments[0].as_str() {
        "growth" => growth(mended),
        "growing-vec" => growing_vec(mended),
        "server" => server(mended, |round| {
            memprof::checkpoint(format!("round {round}"))
        }),
        "timed-server" => server(mended, |_| std::thread::sleep(Duration::from_millis(50))),
        "churn" => churn(mended),
        "regrowth" => regrowth(mended),
        "small-blocks" => small_blocks(mended),
        "untouched" => untouched(mended),
        "padding" => padding(mended),
        "retention" => retention(mended),
        "foreign" => foreign(mended),
        "hooked" => {
            memprof::set_allocator_free_bytes(|| Some(60 << 20));
            foreign(mended);
        }
        "pressure" => pressure(mended),
        workload => _ = black_box(workloads::run(workload, arguments[1].parse().unwrap())),
    }
}

/// All of it is freed before exit.
fn growth(mended: bool) {
    let mut outputs = Vec::new();
    for epoch in 0..12 {
        if mended {
            outputs.clear();
        }
        outputs.push(vec![1_u8; 2 * MIB]); // growth
        memprof::checkpoint(format!("epoch {epoch}"));
    }
    black_box(outputs);
}

fn growing_vec(mended: bool) {
    let mut losses = Vec::new();
    for epoch in 0..12 {
        if mended {
            losses.clear();
        }
        for step in 0..50_000_u32 {
            losses.push([f64::from(step); 8]); // growing-vec
        }
        memprof::checkpoint(format!("epoch {epoch}"));
    }
    black_box(losses);
}

/// A start-up table, a bounded cache, a queue that swings, heavy churn, and one slow leak.
fn server(mended: bool, end_round: fn(u64)) {
    let table = vec![7_u8; 8 * MIB];
    let (mut cache, mut order) = (HashMap::new(), VecDeque::new());
    let (mut queue, mut sessions) = (Vec::new(), Vec::new());
    for round in 0..40 {
        for request in 0..5000 {
            let key = round * 5000 + request;
            black_box(format!("request {key}")); // server's churn
            if request % 50 == 0 {
                cache.insert(key, vec![1_u8; 4096]);
                order.push_back(key);
            }
            if order.len() > 1500 {
                cache.remove(&order.pop_front().unwrap());
            }
        }
        if round % 7 == 0 {
            queue.clear();
        }
        queue.push(vec![2_u8; 300_000]);
        if mended {
            sessions.clear();
        }
        sessions.push(vec![3_u8; 4096]); // server
        end_round(round);
    }
    std::mem::forget(table);
}

fn churn(mended: bool) {
    let mut reused = String::new();
    for number in 0..200_000 {
        if mended {
            reused.clear();
            write!(reused, "this is line {number}").unwrap();
            black_box(&reused);
        } else {
            black_box(format!("this is line {number}")); // churn
        }
    }
}

fn regrowth(mended: bool) {
    for _ in 0..5000 {
        let mut row = Vec::with_capacity(if mended { 256 } else { 0 });
        for column in 0..256_u64 {
            row.push(column); // regrowth
        }
        black_box(row);
    }
}

fn small_blocks(mended: bool) {
    let (mut boxed, mut inline) = (Vec::with_capacity(200_000), Vec::with_capacity(200_000));
    for number in 0..200_000_u64 {
        if mended {
            inline.push(number);
        } else {
            boxed.push(Box::new(number)); // small-blocks
        }
    }
    black_box((boxed, inline));
}

fn untouched(mended: bool) {
    let mut buffer = Vec::with_capacity(if mended { MIB } else { 256 * MIB }); // untouched
    buffer.resize(MIB, 1_u8);
    black_box(buffer);
}

fn padding(mended: bool) {
    let layout = Layout::from_size_align(100, if mended { 16 } else { 4096 }).unwrap();
    for _ in 0..2000 {
        // SAFETY: the size is not zero.
        black_box(unsafe { alloc::alloc(layout) }); // padding
    }
}

/// One block in a hundred stays, and pins the pages around it.
fn retention(mended: bool) {
    let mut blocks = Vec::with_capacity(20_000);
    for number in 0..20_000 {
        if !mended || number % 100 == 99 {
            blocks.push(vec![1_u8; 4000]); // retention
        }
    }
    memprof::checkpoint("loaded");
    let kept: Vec<_> = blocks.into_iter().rev().step_by(100).collect();
    memprof::checkpoint("filtered");
    std::mem::forget(kept);
}

/// Memory that Rust's allocator never sees.
fn foreign(mended: bool) {
    let bytes = if mended { MIB } else { 80 * MIB };
    // SAFETY: the block is written within its size.
    unsafe {
        let block = black_box(libc::malloc(bytes));
        assert!(!block.is_null());
        block.write_bytes(1, bytes);
    }
}

/// Plays the kernel's part too: it writes its use into the made-up cgroup.
fn pressure(mended: bool) {
    let bytes = if mended { 10 * MIB } else { 96 * MIB };
    std::mem::forget(black_box(vec![1_u8; bytes])); // pressure
    let cgroup = std::path::PathBuf::from(std::env::var_os("MEMPROF_CGROUP").unwrap());
    std::fs::write(cgroup.join("memory.current"), bytes.to_string()).unwrap();
}
