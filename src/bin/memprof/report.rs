//! `memprof report`.

use std::io;

use crate::arguments::Input;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof report memprof-out/latest
  memprof report now.memprof --json | jq '.domains[0].peak_bytes'";

/// Print the totals, top sites, scopes and threads
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Report {
    #[command(flatten)]
    input: Input,
    /// Print every row, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    output: Output,
}

impl Report {
    pub fn run(self) -> io::Result<()> {
        let profile = self.input.open()?;
        self.output.write(if self.json {
            profile.report_json()?
        } else {
            profile.report()
        })
    }
}
