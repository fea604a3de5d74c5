//! `memprof export`.

use std::io;

use crate::arguments::{Input, ViewOptions};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof export memprof-out/latest --format folded --metric allocated -o allocated.folded
  memprof export memprof-out/latest --format pprof -o heap.pb.gz && go tool pprof -top heap.pb.gz
  memprof export memprof-out/latest --format dhat --only app::parse -o dhat.json
  memprof export memprof-out/latest --format perfetto -o trace.json";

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
    /// Gzipped protobuf, for go tool pprof, Pyroscope and Parca
    Pprof,
    /// JSON for valgrind's dh_view.html
    Dhat,
    /// Memory over time, as JSON counter tracks for Perfetto
    Perfetto,
}

impl Export {
    pub fn run(self) -> io::Result<()> {
        if let Format::Pprof = self.format {
            self.output.refuse_terminal("a pprof profile")?;
        }
        let [profile] = self.view.wrappers.apply([self.input.open(&self.output)?])?;
        let view = self.view.view();
        self.output.stream(|out| match self.format {
            Format::Folded => Ok(profile.write_folded(&view, out)?),
            Format::Pprof => Ok(profile.write_pprof(&view, out)?),
            Format::Dhat => Ok(profile.write_dhat(&view, out)?),
            Format::Perfetto => Ok(profile.write_perfetto(&view, out)?),
        })
    }
}
