//! The same programs, with C's memory tracked.

#[path = "main.rs"]
mod hunts;

use hunts::{Hunt, pause};

memprof::track_malloc!();

fn main() {
    hunts::main();
}
