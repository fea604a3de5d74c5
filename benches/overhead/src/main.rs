//! `cargo overhead`: builds the programs of `benches/subjects`, runs them in turns, and prints
//! what each profiler costs as Markdown tables.

mod build;
mod child;
mod contestant;
mod markdown;
mod measure;
mod options;
mod report;
mod stats;

use anyhow::{Result, ensure};
use build::Programs;
use child::{Runner, is_installed};
use clap::{Parser, ValueEnum};
use contestant::Contestant;
use options::Options;
use report::Report;
use std::collections::BTreeSet;
use std::process::ExitCode;

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    ensure!(
        !options.instructions || is_installed("valgrind"),
        "--instructions needs valgrind"
    );
    let contestants = &contestants(options);
    ensure!(
        !contestants.is_empty(),
        "none of these contestants can be measured this way"
    );
    let programs = &Programs::locate(options.build)?;
    if !options.no_build {
        programs.build(contestants)?;
    }
    if options.build_only {
        return Ok(());
    }
    for contestant in contestants {
        programs.path(contestant.program())?;
    }

    let runner = Runner {
        programs,
        scale: options.scale,
    };
    let mut workloads = Vec::new();
    for name in options.workloads.iter().filter(|_| !options.calls_only) {
        eprintln!("running {name}");
        workloads.push(measure::workload(&runner, name, contestants, options)?);
    }

    print_method(options, contestants);
    let report = Report {
        workloads: &workloads,
        contestants,
    };
    if options.instructions {
        report.print_instructions();
        return Ok(());
    }
    if !options.calls_only {
        report.print_times();
    }
    report::print_calls(&measure::calls(&runner, contestants, options.repeats)?);
    Ok(())
}

/// The contestants that were asked for and can run, with their baselines.
fn contestants(options: &Options) -> Vec<Contestant> {
    let mut asked = if options.all {
        Contestant::value_variants().to_vec()
    } else {
        options.contestants.clone()
    };
    if options.calls_only {
        asked.retain(|contestant| contestant.program() == Contestant::Exact.program());
    }
    if asked.contains(&Contestant::Heaptrack)
        && (options.instructions || !is_installed("heaptrack"))
    {
        let why = if options.instructions {
            "callgrind cannot follow it"
        } else {
            "it is not installed"
        };
        eprintln!("heaptrack is left out: {why}");
        asked.retain(|&contestant| contestant != Contestant::Heaptrack);
    }
    let all: BTreeSet<_> = asked.iter().flat_map(|&c| [c, c.baseline()]).collect();
    all.into_iter().collect()
}

fn print_method(options: &Options, contestants: &[Contestant]) {
    print!("Scale {}, {} build.", options.scale, options.build.name());
    if !options.instructions {
        print!(
            " Medians, with the range in brackets. Interleaved rounds: {}",
            options.repeats
        );
        if options.slow_repeats < options.repeats && contestants.iter().any(|c| c.is_slow()) {
            print!(" (dhat and heaptrack: {})", options.slow_repeats);
        }
        print!(".");
    }
    println!();
}
