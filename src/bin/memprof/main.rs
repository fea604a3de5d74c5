//! The `memprof` command: reports, pictures and exports from a saved profile.

mod arguments;
mod check;
mod diff;
mod export;
mod flamegraph;
mod histogram;
mod output;
mod progress;
mod report;
mod symbolize;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The status for a limit that `check` found broken.
const BROKEN: u8 = 1;
/// The status for misuse and for a profile that cannot be read, as for clap's own errors.
const FAILED: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  memprof report memprof-out/latest
  memprof flamegraph memprof-out/latest --metric allocated -o allocated.svg
  memprof histogram memprof-out/latest --of lifetimes -o lifetimes.svg
  memprof export memprof-out/latest --format pprof -o heap.pb.gz
  memprof diff before.memprof memprof-out/latest
  memprof check memprof-out/latest --max-peak 64MiB";

/// Reports, pictures and exports from the profiles that memprof::Allocator writes.
#[derive(Parser)]
#[command(name = "memprof", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Report),
    Flamegraph(flamegraph::Flamegraph),
    Histogram(histogram::Histogram),
    Export(export::Export),
    Diff(diff::Diff),
    Check(check::Check),
    Symbolize(symbolize::Symbolize),
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    progress::start();
    let mut passed = true;
    let outcome = match command {
        Command::Report(command) => command.run(),
        Command::Flamegraph(command) => command.run(),
        Command::Histogram(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Check(command) => command.run().map(|holds| passed = holds),
        Command::Symbolize(command) => command.run(),
    };
    progress::finish();
    match output::unless_pipe_closed(outcome) {
        Ok(()) if passed => ExitCode::SUCCESS,
        Ok(()) => ExitCode::from(BROKEN),
        Err(error) => {
            let _ = writeln!(io::stderr(), "memprof: {error}");
            ExitCode::from(FAILED)
        }
    }
}
