//! `memprof export`.

use std::io;

use crate::arguments::{Input, ViewOptions};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof export memprof-out/latest --format folded --metric allocated -o allocated.folded";

/// Write the profile in another tool's format
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    #[command(flatten)]
    input: Input,
    /// The format to write
    #[arg(long, value_enum)]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    view: ViewOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One line for each stack, for inferno and speedscope
    Folded,
}

impl Export {
    pub fn run(self) -> io::Result<()> {
        let (profile, view) = (self.input.open()?, self.view.view());
        self.output.stream(|out| match self.format {
            Format::Folded => Ok(profile.write_folded(&view, out)?),
        })
    }
}
