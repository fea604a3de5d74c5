//! The ways in which a program ends.

use std::hint::black_box;
use std::process::ExitCode;

#[inline(never)]
fn hold() -> Vec<u8> {
    // Without a newline, this is still in std's buffer when the program ends.
    print!("the program's output");
    black_box(vec![1; 3 << 20])
}

pub fn fails() -> ExitCode {
    drop(hold());
    ExitCode::from(3)
}

pub fn exits() {
    let _held = hold();
    std::process::exit(4);
}

pub fn panics() {
    let _held = hold();
    panic!("out of main");
}

pub fn counts_threads() {
    print!(
        "{}",
        std::fs::read_dir("/proc/self/task")
            .expect("Linux lists threads")
            .count()
    );
}
