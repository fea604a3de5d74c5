//! The `memprof` command: reports, pictures and exports from a saved profile.

mod arguments;
mod export;
mod flamegraph;
mod histogram;
mod output;
mod report;
mod symbolize;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The status for misuse and for a profile that cannot be read, as for clap's own errors.
const FAILED: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  memprof report memprof-out/latest
  memprof flamegraph memprof-out/latest --metric allocated -o allocated.svg
  memprof histogram memprof-out/latest --of lifetimes -o lifetimes.svg
  memprof export memprof-out/latest --format folded --by scope";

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
    Symbolize(symbolize::Symbolize),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Report(command) => command.run(),
        Command::Flamegraph(command) => command.run(),
        Command::Histogram(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Symbolize(command) => command.run(),
    };
    match outcome {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let _ = writeln!(io::stderr(), "memprof: {error}");
            ExitCode::from(FAILED)
        }
        _ => ExitCode::SUCCESS,
    }
}
