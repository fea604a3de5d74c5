//! The command line.

use crate::build::Build;
use crate::contestant::Contestant;
use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};

const WORKLOADS: [&str; 7] = ["json", "regex", "tasks", "hold", "syn", "churn", "churn2"];

/// Runs allocation-heavy workloads with and without profilers, and prints what each one costs.
#[derive(Parser)]
#[command(bin_name = "cargo overhead")]
pub struct Options {
    /// The workloads, separated by commas; sqlite needs libsqlite3
    #[arg(short, long, value_delimiter = ',', value_parser = PossibleValuesParser::new(WORKLOADS.into_iter().chain(["sqlite"])), default_values = WORKLOADS)]
    pub workloads: Vec<String>,

    /// The contestants, separated by commas; their baselines are added
    #[arg(
        short,
        long,
        value_delimiter = ',',
        default_value = "exact,sampled,counters,off,dhat,heapscope,heaptrack"
    )]
    pub contestants: Vec<Contestant>,

    /// Every contestant; jemalloc and mimalloc need a C compiler and make
    #[arg(long, conflicts_with = "contestants")]
    pub all: bool,

    /// The amount of work; at 10 a workload takes about half a second unprofiled
    #[arg(short, long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    pub scale: u32,

    /// Runs of each contestant on each workload
    #[arg(short, long, default_value_t = 7, value_parser = value_parser!(u32).range(1..))]
    pub repeats: u32,

    /// The most runs of dhat, heapscope and heaptrack, which can take minutes each
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub slow_repeats: u32,

    /// Count instructions with callgrind, once, instead of timing; use a small scale
    #[arg(long)]
    pub instructions: bool,

    /// Measure only what `#[track_mem]` adds to a call
    #[arg(long, conflicts_with_all = ["instructions", "workloads"])]
    pub calls_only: bool,

    /// How the programs are compiled
    #[arg(long, default_value = "release")]
    pub build: Build,

    /// Run the programs of an earlier build
    #[arg(long)]
    pub no_build: bool,

    /// Build the programs and run nothing
    #[arg(long, conflicts_with = "no_build")]
    pub build_only: bool,
}
