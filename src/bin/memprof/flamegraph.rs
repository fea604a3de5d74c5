//! `memprof flamegraph`.

use std::io;

use crate::arguments::{Input, ViewOptions};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof flamegraph memprof-out/latest -o peak.svg
  memprof flamegraph memprof-out/latest --metric allocations --only serde_json -o json.svg
  memprof flamegraph memprof-out/latest --domain gpu:0 --by scope -o gpu.svg";

/// Draw a flamegraph as SVG
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flamegraph {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    view: ViewOptions,
}

impl Flamegraph {
    pub fn run(self) -> io::Result<()> {
        let [profile] = self.view.wrappers.apply([self.input.open(&self.output)?])?;
        self.output.write(profile.flamegraph(&self.view.view())?)
    }
}
