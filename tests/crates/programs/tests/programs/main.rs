//! Runs the programs, and checks what they print and leave behind.

mod endings;
mod folders;
mod known;
mod own_memory;
mod stacks;

use test_support::{Program, Run, Settings};

const PROGRAM: &str = env!("CARGO_BIN_EXE_program");

fn run(arguments: &[&str], settings: Settings) -> Run {
    Program::new(PROGRAM).args(arguments).envs(settings).run()
}
