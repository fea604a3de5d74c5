//! `memprof report`.

use std::io;

use crate::arguments::{Input, Wrappers};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof report memprof-out/latest
  memprof report dump-000042.memprof --html -o report.html
  memprof report now.memprof --json | jq '.domains[0].peak_bytes'
  memprof report memprof-out/latest --threshold growth-bytes=4MiB --threshold churn=off";

/// Print the totals, findings, top sites, scopes and threads
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Report {
    #[command(flatten)]
    input: Input,
    /// Print every row, as JSON
    #[arg(long)]
    json: bool,
    /// Make one page that works offline, with a timeline and flamegraphs [default if FILE ends in .html]
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// Change when a finding is reported, as MEMPROF_THRESHOLDS does (repeatable)
    #[arg(long, visible_alias = "thresholds", value_name = "NAME=VALUE")]
    threshold: Vec<String>,
    #[command(flatten)]
    wrappers: Wrappers,
    #[command(flatten)]
    output: Output,
}

impl Report {
    pub fn run(self) -> io::Result<()> {
        let [mut profile] = self.wrappers.apply([self.input.open(&self.output)?])?;
        for threshold in &self.threshold {
            profile.set_thresholds(threshold)?;
        }
        self.output.write(if self.json {
            profile.report_json()?
        } else if self.html || self.output.has_extension("html") {
            profile.report_html()?
        } else {
            profile.report()
        })
    }
}
