//! Runs the programs, and checks what they print and leave behind.

mod endings;
mod folders;
// An emulator takes no filter, and has threads of its own.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod guests;
mod known;
mod own_memory;
mod stacks;

use test_support::{Program, Run, Settings};

const PROGRAM: &str = env!("CARGO_BIN_EXE_program");

fn run(arguments: &[&str], settings: Settings) -> Run {
    Program::new(PROGRAM).args(arguments).envs(settings).run()
}

/// How often to repeat a program whose outcome could depend on timing.
#[cfg(unix)]
fn runs() -> usize {
    std::env::var("GUEST_RUNS").map_or(1, |it| it.parse().unwrap())
}
