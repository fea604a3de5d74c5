//! Histograms of sizes and lifetimes, with their percentiles.

use super::{LINE_HEIGHT, escape};
use crate::base::units;
use crate::profile::{Error, Profile};
use crate::query::figures::Metric;
use crate::query::histogram::{self, Bars, Histogram};
use crate::query::percentiles::Percentiles;
use crate::query::view::View;
use crate::render::svg;
use crate::render::words::{caption, cells};

const WIDTH: usize = 900;
const MARGIN: usize = 20;
const ROW_HEIGHT: usize = 22;
/// Where the bars start, and the length of the longest.
const BARS_X: usize = 190;
const BARS_WIDTH: f64 = 400.0;

pub(crate) fn svg(profile: &Profile, of: Histogram, view: &View) -> Result<String, Error> {
    let bars = histogram::bars(profile, of, view)?;
    Ok(draw(profile, of, view, &bars))
}

/// `bars` are those of `of` and `view`.
pub(crate) fn draw(profile: &Profile, of: Histogram, view: &View, bars: &Bars) -> String {
    let title = caption::histogram_title(profile, of, view);
    let chart = Chart { bars };
    let domain = &profile.recording.domains[bars.domain.index()].name;
    let mut notes = caption::notes(&profile.recording, view, [&bars.basis]);
    let (subject, total) = (chart.subject(), chart.amount(&bars.bars));
    let Some(percentiles) = bars.percentiles else {
        let nothing = format!("There is nothing in this view: {domain} has no {subject}.");
        return svg::message(&title, &[vec![nothing], notes].concat());
    };
    let accuracy = caption::histogram_accuracy(of, bars.metric);
    notes.insert(0, format!("{domain}, {subject}: {total}. {accuracy}"));

    let lines = svg::wrap(&notes, 135);
    let top = 66 + lines.len() * LINE_HEIGHT;
    let rows_top = top + 62;
    let body = [
        svg::heading(&title, MARGIN, 32),
        svg::notes(&lines, MARGIN, 54),
        chart.percentiles(percentiles, top),
        chart.rows(percentiles, rows_top),
    ];
    svg::document(
        &title,
        WIDTH,
        rows_top + bars.bars.len() * ROW_HEIGHT + MARGIN,
        &body.join("\n"),
    )
}

struct Chart<'a> {
    bars: &'a Bars,
}

impl Chart<'_> {
    fn subject(&self) -> &'static str {
        match (self.bars.of, self.bars.metric) {
            (Histogram::Sizes, Metric::Allocated) => "allocated bytes",
            (Histogram::Sizes, _) => "allocations",
            (Histogram::Lifetimes, Metric::Live) => "live bytes",
            (Histogram::Lifetimes, _) => "freed blocks",
        }
    }

    /// The sum of some of the bars.
    fn amount(&self, bars: &[(u64, u64)]) -> String {
        match self.bars.sum(bars) {
            (value, _) if self.bars.is_exact() => cells::amount(self.bars.metric, value),
            (value, error) => cells::estimate(self.bars.metric, value, error),
        }
    }

    fn bound(&self, bound: u64) -> String {
        match self.bars.of {
            Histogram::Sizes => units::bytes(bound).replace(".00 ", " ").replace(".0 ", " "),
            Histogram::Lifetimes => units::duration(bound),
        }
    }

    fn percentiles(&self, Percentiles { p50, p90, p99 }: Percentiles, top: usize) -> String {
        let tiles = [
            ("p50", p50),
            ("p90", p90),
            ("p99", p99),
            ("max", self.bars.largest),
        ];
        let tile = |(position, (name, value)): (usize, (&str, u64))| {
            let (x, value) = (MARGIN + position * 150, self.bound(value));
            format!(
                r##"<g transform="translate({x} {top})"><rect width="140" height="46" rx="6" fill="#f3f5f7"/><text x="12" y="17" font-size="11" fill="#57606a">{name}</text><text x="12" y="37" font-size="16" font-weight="600" fill="#1f2328">≤ {value}</text></g>"##
            )
        };
        tiles.into_iter().enumerate().map(tile).collect()
    }

    fn rows(&self, Percentiles { p50, p90, p99 }: Percentiles, top: usize) -> String {
        let Bars { bars, total, .. } = self.bars;
        let longest = bars.iter().map(|bar| bar.1).max().unwrap_or(1) as f64;
        let mut out = String::new();
        for (row, &(bound, value)) in bars.iter().enumerate() {
            let range = match row {
                0 => format!("up to {}", self.bound(bound)),
                _ => format!("&gt; {} to {}", self.bound(bound / 2), self.bound(bound)),
            };
            let (y, label_x) = (top + row * ROW_HEIGHT, BARS_X - 10);
            out += &format!(
                r##"<g transform="translate(0 {y})" font-size="12" fill="#1f2328"><text x="{label_x}" y="15" text-anchor="end">{range}</text><path d="M{BARS_X} 0v{ROW_HEIGHT}" stroke="#d0d7de"/>"##
            );
            if value > 0 {
                let is_here = |at: u64| at <= bound && (row == 0 || at > bound / 2);
                let marks = [("p50", p50), ("p90", p90), ("p99", p99)].into_iter();
                let marks: Vec<_> = marks
                    .filter(|&(_, at)| is_here(at))
                    .map(|(name, _)| name)
                    .collect();
                let length = (BARS_WIDTH * value as f64 / longest).max(1.5);
                let (amount, share) = (
                    self.amount(&bars[row..=row]),
                    escape(&units::percent(value, *total)),
                );
                let (text_x, marks) = (BARS_X as f64 + length + 8.0, marks.join(" "));
                out += &format!(
                    r##"<rect x="{BARS_X}" y="3" width="{length:.1}" height="16" rx="2" fill="#5b9bd5"/><text x="{text_x:.1}" y="15">{amount}<tspan dx="8" fill="#57606a">{share}</tspan><tspan dx="10" font-weight="600" fill="#c2570c">{marks}</tspan></text>"##
                );
            }
            out += "</g>\n";
        }
        out
    }
}
