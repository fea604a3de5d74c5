//! `memprof report`.

use std::io;
use std::time::Duration;

use crate::arguments::{Input, Wrappers};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof report memprof-out/latest
  memprof report dump-000042.memprof --html -o report.html
  memprof report memprof-out/latest --from 30s --to 5m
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
    /// Only there to say where it belongs.
    #[arg(long, hide = true, value_parser = belongs_to_views)]
    by: Option<String>,
    #[command(flatten)]
    wrappers: Wrappers,
    /// Judge growth from this time of the run on, such as 30s, and list what changed
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Duration>,
    /// The same up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

impl Report {
    pub fn run(self) -> io::Result<()> {
        let [mut profile] = self.wrappers.apply([self.input.open(&self.output)?])?;
        for threshold in &self.threshold {
            profile.set_thresholds(threshold)?;
        }
        profile.set_period(self.from.unwrap_or_default(), self.to)?;
        self.output.write(if self.json {
            profile.report_json()?
        } else if self.html || self.output.has_extension("html") {
            profile.report_html()?
        } else {
            profile.report()
        })
    }
}

/// A bare number is seconds.
fn time(text: &str) -> Result<Duration, &'static str> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.ok_or("it takes a time since the start of the run, such as 500ms, 30s or 5m")
}

fn belongs_to_views(_: &str) -> Result<String, &'static str> {
    Err("the report has a table for each grouping already; --by is for flamegraph, diff and export")
}
