//! Which stage of a pipeline allocates? Counts the words of a file (this one by default) in two
//! ways, prints the report with its table of scopes, and holds the last stage to no allocation.
//!
//!     cargo run --example which_stage_allocates [FILE]

use std::collections::HashMap;
use std::{env, fs, io};

use memprof::track_mem;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

#[track_mem]
fn read() -> io::Result<String> {
    match env::args_os().nth(1) {
        Some(path) => fs::read_to_string(path),
        None => Ok(include_str!("which_stage_allocates.rs").to_owned()),
    }
}

#[track_mem]
fn count_copies(text: &str) -> HashMap<String, u32> {
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    counts
}

#[track_mem]
fn count_slices(text: &str) -> HashMap<&str, u32> {
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

#[track_mem(max_allocations = 0)]
fn highest(counts: &HashMap<&str, u32>) -> u32 {
    counts.values().copied().max().unwrap_or(0)
}

fn main() -> io::Result<()> {
    let text = read()?;
    let (copies, slices) = (count_copies(&text), count_slices(&text));
    assert_eq!(copies.len(), slices.len());
    let (distinct, highest) = (slices.len(), highest(&slices));
    println!("{distinct} distinct words, the most common {highest} times\n");
    print!("{}", memprof::snapshot().report());
    Ok(())
}
