//! `memprof diff`.

use std::io;
use std::path::PathBuf;

use crate::arguments::{ViewOptions, open};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof diff before.memprof memprof-out/latest
  memprof diff monday.memprof friday.memprof --metric live
  memprof diff before.memprof after.memprof --by scope --json
  memprof diff before.memprof after.memprof --metric allocated --flamegraph -o change.svg";

/// Show what changed between two profiles, matching sites by name
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// The earlier profile, or its run's folder
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// Print every change, as JSON
    #[arg(long, conflicts_with = "flamegraph")]
    json: bool,
    /// Draw a differential flamegraph as SVG [default if FILE ends in .svg]
    #[arg(long)]
    flamegraph: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    view: ViewOptions,
}

impl Diff {
    pub fn run(self) -> io::Result<()> {
        let both = [
            open(&self.old, &self.output)?,
            open(&self.new, &self.output)?,
        ];
        let [old, new] = self.view.wrappers.apply(both)?;
        let diff = old.diff(&new, &self.view.view())?;
        self.output.write(if self.json {
            diff.json()?
        } else if self.flamegraph || self.output.has_extension("svg") {
            diff.flamegraph()?
        } else {
            diff.to_string()
        })
    }
}
