//! `memprof histogram`.

use std::io;

use crate::arguments::{Input, ViewOptions, one_of};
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
    #[arg(long, value_parser = one_of(&memprof::Histogram::NAMED), default_value = "sizes")]
    of: memprof::Histogram,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    view: ViewOptions,
}

impl Histogram {
    pub fn run(self) -> io::Result<()> {
        let [profile] = self.view.wrappers.apply([self.input.open(&self.output)?])?;
        self.output
            .write(profile.histogram(self.of, &self.view.view())?)
    }
}
