//! The four histograms of a domain.

use serde::Serialize;

use super::flames::field;
use crate::profile::{Error, Profile};
use crate::query::domains::DomainRow;
use crate::query::figures::Metric;
use crate::query::histogram::{self, Bars, Histogram};
use crate::query::percentiles::Percentiles;
use crate::query::view::View;
use crate::render::words::caption;

#[derive(Default, Serialize)]
pub(super) struct Chart {
    title: &'static str,
    /// Whether the bounds are times and not sizes.
    of_time: bool,
    metric: &'static str,
    /// How far it can be trusted, or why it is absent.
    note: String,
    is_absent: bool,
    estimated: bool,
    /// Upper bound, weight, and its error where one is known.
    bars: Vec<(u64, u64, Option<u64>)>,
    total: u64,
    percentiles: Option<Percentiles>,
    largest: u64,
}

pub(super) fn of_domain(profile: &Profile, domain: &DomainRow<'_>) -> [Chart; 4] {
    let charts = [
        (Histogram::Sizes, Metric::Allocations),
        (Histogram::Sizes, Metric::Allocated),
        (Histogram::Lifetimes, Metric::Allocations),
        (Histogram::Lifetimes, Metric::Live),
    ];
    charts.map(|(of, metric)| {
        let view = View::new().domain(domain.name).metric(metric);
        chart(of, metric, histogram::bars(profile, of, &view))
    })
}

fn chart(of: Histogram, metric: Metric, bars: Result<Bars, Error>) -> Chart {
    let empty = Chart {
        title: caption::histogram_subject(of, Some(metric)),
        of_time: of == Histogram::Lifetimes,
        metric: field(metric),
        ..Chart::default()
    };
    match bars {
        Ok(bars) => Chart {
            note: caption::histogram_accuracy(of, metric).into(),
            estimated: !bars.is_exact(),
            bars: Vec::from_iter(bars.bars.iter().map(|&it| (it.0, it.1, bars.sum(&[it]).1))),
            total: bars.total,
            percentiles: bars.percentiles,
            largest: bars.largest,
            ..empty
        },
        Err(why) => Chart {
            note: why.to_string(),
            is_absent: true,
            ..empty
        },
    }
}
