//! One call into a library, which calls back, and a function that has thousands of thin frames.

use std::hint::black_box;
use std::io::{self, Read};

use serde_json::Value;

pub fn run() {
    let document = parse_document();
    let mut kept = Vec::with_capacity(1 << 13);
    branch(13, &mut kept);
    black_box((document, kept));
}

/// An array of 2,000 strings of 1,000 bytes.
fn parse_document() -> (Value, Source) {
    let text = format!(
        "[{}]",
        vec![format!("{:?}", "x".repeat(1000)); 2000].join(",")
    );
    let mut source = Source(io::Cursor::new(text), Vec::new());
    (serde_json::from_reader(&mut source).unwrap(), source)
}

/// Takes a buffer of 1 MiB at its first read.
struct Source(io::Cursor<String>, Vec<u8>);

impl Read for Source {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.1.reserve_exact(1 << 20);
        self.0.read(into)
    }
}

/// Reaches `leaf` by `2^depth` stacks.
#[inline(never)]
fn branch(depth: u32, kept: &mut Vec<Vec<u8>>) {
    if depth == 0 {
        return kept.push(leaf());
    }
    branch(depth - 1, kept);
    branch(black_box(depth - 1), kept);
    black_box(());
}

fn leaf() -> Vec<u8> {
    vec![1; 512]
}
