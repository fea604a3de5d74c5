//! `memprof check`.

use std::io;
use std::path::PathBuf;

use clap::ArgGroup;
use memprof::Metric;

use crate::arguments::{Input, one_of, open};
use crate::output::{Output, unless_pipe_closed};

const EXAMPLES: &str = "\
Exit status: 0 if every limit holds, 1 if one is broken, and 2 on misuse or if a profile, domain,
scope or figure is missing.

Examples:
  memprof check memprof-out/latest --max-peak 64MiB --max-allocations 100000
  memprof check memprof-out/latest --scope app::parse --max-allocated 2MiB
  memprof check memprof-out/latest --domain gpu:0 --max-peak 1.5GiB
  memprof check memprof-out/latest --max-rss 512MiB
  memprof check memprof-out/latest --baseline main.memprof --tolerance 5%";

/// Fail if a profile is over its limits, or over a baseline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("limit").required(true).multiple(true)))]
pub struct Check {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// The most bytes held at once; for a scope, in one call
    #[arg(long, value_name = "SIZE", value_parser = size, group = "limit")]
    max_peak: Option<u64>,
    /// The most bytes still live when the profile was taken
    #[arg(long, value_name = "SIZE", value_parser = size, group = "limit")]
    max_live: Option<u64>,
    /// The most bytes allocated in all
    #[arg(long, visible_alias = "max-bytes", value_name = "SIZE", value_parser = size, group = "limit")]
    max_allocated: Option<u64>,
    /// The most allocations
    #[arg(long, visible_alias = "max-count", value_name = "COUNT", value_parser = count, group = "limit")]
    max_allocations: Option<u64>,
    /// The highest resident set of the whole process
    #[arg(long, value_name = "SIZE", value_parser = size, group = "limit")]
    max_rss: Option<u64>,
    /// A profile whose figures are the limits
    #[arg(long, value_name = "PATH", group = "limit")]
    baseline: Option<PathBuf>,
    /// How far over the baseline a figure may be [default: 0%]
    #[arg(long, value_name = "PERCENT", value_parser = percent, requires = "baseline")]
    tolerance: Option<f64>,
    /// A figure to compare with the baseline (repeatable) [default: peak, allocated, allocations]
    #[arg(long, value_parser = one_of(&Metric::NAMED), value_delimiter = ',', requires = "baseline")]
    metric: Vec<Metric>,
    /// The kind of memory that the limits are for [default: host]
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// Apply the limits to this scope instead of the totals (repeatable)
    #[arg(long, value_name = "NAME")]
    scope: Vec<String>,
}

impl Check {
    /// Whether every limit holds.
    pub fn run(self) -> io::Result<bool> {
        let profile = self.input.open(&self.output)?;
        let baseline = self.baseline.map(|path| open(&path, &self.output));
        let baseline = baseline.transpose()?;
        let mut check = memprof::Check::new();
        for (metric, limit) in [
            (Metric::Peak, self.max_peak),
            (Metric::Live, self.max_live),
            (Metric::Allocated, self.max_allocated),
            (Metric::Allocations, self.max_allocations),
        ] {
            if let Some(limit) = limit {
                check = check.max(metric, limit);
            }
        }
        check = self
            .max_rss
            .into_iter()
            .fold(check, memprof::Check::max_rss);
        if let Some(baseline) = &baseline {
            check = check.baseline(baseline, self.tolerance.unwrap_or(0.0));
        }
        check = self.metric.into_iter().fold(check, memprof::Check::metric);
        check = self.domain.iter().fold(check, memprof::Check::domain);
        check = self.scope.iter().fold(check, memprof::Check::scope);
        let verdict = profile.check(&check)?;
        // A limit is broken whether or not anyone reads that it is.
        unless_pipe_closed(self.output.write(verdict.to_string()))?;
        Ok(verdict.passed())
    }
}

fn size(text: &str) -> Result<u64, &'static str> {
    memprof::__parse_size(text.trim()).ok_or("expected a size such as 4096, 512k or 1.5GiB")
}

fn count(text: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    // Commas as the reports print them. In `1,5` it could be a decimal comma.
    let is_grouped = text.split(',').skip(1).all(|group| group.len() == 3);
    let digits = text.replace(|it| it == '_' || it == ',' && is_grouped, "");
    digits
        .parse()
        .map_err(|_| "expected a whole number such as 1000 or 1_000_000")
}

/// The sign is required: a bare `0.05` could mean 5% or 0.05%.
fn percent(text: &str) -> Result<f64, &'static str> {
    let text = text.trim();
    let number = text.strip_suffix('%').or((text == "0").then_some(text));
    number
        .and_then(|number| number.trim().parse().ok())
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("expected a percentage such as 5% or 0.5%")
}
