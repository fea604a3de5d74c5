//! The `main` that every measured program shares: run one workload, then say what it cost.
//!
//! A program takes `WORKLOAD SCALE` and prints lines of `figure NAME INTEGER`. How much it
//! allocates does not depend on what it measures, so two runs can be compared to the byte.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::fs::File;
use std::io::Read;
use std::time::UNIX_EPOCH;
use std::{env, process};

/// Runs the workload that the arguments name, and prints its figures.
pub fn main() {
    let mut arguments = env::args().skip(1);
    let name = arguments
        .next()
        .filter(|name| workloads::NAMES.contains(&name.as_str()));
    let scale = arguments.next().and_then(|scale| scale.parse().ok());
    let (Some(name), Some(scale)) = (name, scale) else {
        eprintln!(
            "expected WORKLOAD SCALE, where WORKLOAD is one of {:?}",
            workloads::NAMES
        );
        process::exit(2);
    };
    end_of_work(workloads::run(&name, scale));
}

/// Callgrind is told this function's name, and stops counting here.
#[inline(never)]
fn end_of_work(checksum: u64) {
    figure("cpu_ns", cpu_ns());
    let now = UNIX_EPOCH.elapsed().expect("the clock is past 1970");
    figure("ended_unix_ns", now.as_nanos() as u64);
    // `getrusage` will not do: its peak carries over from the parent, across `exec`.
    if let Some(bytes) = status_bytes("self", "VmHWM:") {
        figure("peak_resident_bytes", bytes);
    }
    figure("checksum", checksum);
}

/// Prints one figure for the harness.
pub fn figure(name: &str, value: u64) {
    println!("figure {name} {value}");
}

/// User and system time of all threads since the process started.
pub fn cpu_ns() -> u64 {
    let usage = getrusage(UsageWho::RUSAGE_SELF).expect("a process may read its own usage");
    (usage.user_time() + usage.system_time()).num_nanoseconds() as u64
}

/// A figure of a process, which is `self` or an id. Linux only.
pub fn status_bytes(process: &str, name: &str) -> Option<u64> {
    let mut status = [0; 4096];
    let length = File::open(format!("/proc/{process}/status"))
        .ok()?
        .read(&mut status)
        .ok()?;
    let mut lines = str::from_utf8(&status[..length]).ok()?.lines();
    let value = lines.find_map(|line| line.strip_prefix(name))?;
    Some(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024)
}
