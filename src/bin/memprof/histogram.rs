//! `memprof histogram`.

use std::io;

use crate::arguments::{Input, ViewOptions};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof histogram memprof-out/latest -o sizes.svg
  memprof histogram memprof-out/latest --of lifetimes --only app::parse -o parse.svg
  memprof histogram memprof-out/latest --of lifetimes --metric live -o ages.svg";

/// Draw a histogram of sizes or lifetimes as SVG
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Histogram {
    #[command(flatten)]
    input: Input,
    /// What to sort blocks by
    #[arg(long, value_enum, default_value = "sizes")]
    of: Of,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    view: ViewOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Of {
    Sizes,
    Lifetimes,
}

impl Histogram {
    pub fn run(self) -> io::Result<()> {
        let of = match self.of {
            Of::Sizes => memprof::Histogram::Sizes,
            Of::Lifetimes => memprof::Histogram::Lifetimes,
        };
        self.output
            .write(self.input.open()?.histogram(of, &self.view.view())?)
    }
}
