//! What holders cost: between scans, for each live block, and in a scan. It prints Markdown tables.
//!
//! Without arguments it runs itself once for each measurement, with holders on and off in turn.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::{Value, json};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

const WORKLOADS: [&str; 6] = ["json", "regex", "tasks", "hold", "syn", "churn"];
const ROUNDS: usize = 5;
const LONG_RUN: Duration = Duration::from_secs(60);

/// A map of names to short lists, with about this many blocks.
fn heap(blocks: u64) -> BTreeMap<String, Vec<u64>> {
    let entry = |number: u64| {
        (
            number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string(),
            vec![number; 3],
        )
    };
    let mut map = BTreeMap::new();
    (0..blocks * 47 / 100)
        .map(entry)
        .for_each(|(key, value)| _ = map.insert(key, value));
    map
}

fn resident_bytes() -> u64 {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    statm.split(' ').nth(1).unwrap().parse::<u64>().unwrap() * 4096
}

fn child(task: &str, size: u64) {
    let (start, mut held) = (Instant::now(), BTreeMap::new());
    match task {
        "heap" => held = heap(size),
        "long" => {
            held = heap(size);
            while start.elapsed() < LONG_RUN {
                black_box(heap(1000));
            }
        }
        workload => _ = black_box(workloads::run(workload, size as u32)),
    }
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    let cpu_ns = (usage.user_time() + usage.system_time()).num_nanoseconds();
    let wall_ns = start.elapsed().as_nanos() as u64;
    // Just after a scan, no other is under way with memory of its own.
    let (profile, resident_bytes) = (memprof::snapshot(), resident_bytes());
    let report: Value = serde_json::from_str(&profile.report_json().unwrap()).unwrap();
    let scan = report["scans"].as_array().and_then(|scans| scans.last());
    println!(
        "{}",
        json!({ "cpu_ns": cpu_ns, "wall_ns": wall_ns, "resident_bytes": resident_bytes, "scan": scan })
    );
    std::mem::forget(held);
}

fn run(task: &str, size: u64, holders: &str) -> Value {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args([task, &size.to_string()])
        .env("MEMPROF_HOLDERS", holders);
    serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn median(measure: impl FnMut(usize) -> [f64; 2]) -> [f64; 2] {
    let rounds = Vec::from_iter((0..ROUNDS).map(measure));
    [0, 1].map(|at| {
        let mut values = Vec::from_iter(rounds.iter().map(|round| round[at]));
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    })
}

fn main() {
    if let [task, size] = &Vec::from_iter(std::env::args().skip(1))[..] {
        return child(task, size.parse().unwrap());
    }
    println!("| CPU time over `exact` | between scans | with the scans |\n|---|--:|--:|");
    for workload in WORKLOADS {
        let [between, all] = median(|_| {
            let [off, on] = ["off", "on"].map(|holders| run(workload, 10, holders));
            let scanning_ns = number(&on["scan"]["earlier_scans_ns"]);
            [scanning_ns, 0.0].map(|less| (number(&on["cpu_ns"]) - less) / number(&off["cpu_ns"]))
        });
        println!("| {workload} | {between:.2} | {all:.2} |");
    }
    println!(
        "\n| Live blocks | more RSS for each | a scan takes | threads stand still | a scan needs for each |"
    );
    println!("|--:|--:|--:|--:|--:|");
    for size in [1_000_000, 10_000_000] {
        let [off, on] = ["off", "on"].map(|holders| run("heap", size, holders));
        let figure = |name: &str| number(&on["scan"][name]);
        let (blocks, seconds) = (figure("blocks"), |name| figure(name) / 1e9);
        let added = (number(&on["resident_bytes"]) - number(&off["resident_bytes"])) / blocks;
        let (duration, pause, scratch) = (
            seconds("duration_ns"),
            seconds("pause_ns"),
            figure("scratch_bytes") / blocks,
        );
        println!("| {blocks} | {added:.1} B | {duration:.2} s | {pause:.2} s | {scratch:.1} B |");
    }
    let long = run("long", 1_000_000, "on");
    let share = 100.0 * number(&long["scan"]["earlier_scans_ns"]) / number(&long["wall_ns"]);
    println!("\nScans took {share:.1}% of a run of {LONG_RUN:?} with a million live blocks.");
}
