//! The flamegraphs of the page, as flat lists of frames.

use memprof_runtime::raw::DomainId;
use serde::Serialize;

use super::symbols::{Named, Symbols};
use crate::profile::Profile;
use crate::profile::schema::Stored;
use crate::query::figures::{Basis, METRICS, Metric};
use crate::query::flame::Flame;
use crate::query::grouping::By;
use crate::query::view::View;
use crate::render::svg::flamegraph::PRUNING;
use crate::render::views::Views;

/// One domain's tree. A view that has none is empty, or absent for the reason that the domain gives.
#[derive(Serialize)]
pub(super) struct Tree {
    #[serde(with = "Stored")]
    domain: DomainId,
    by: &'static str,
    metric: &'static str,
    estimated: bool,
    pruned: bool,
    /// Name, depth and weight. Each frame is followed by its children.
    frames: Vec<(Named, usize, u64)>,
}

pub(super) fn all(profile: &Profile, views: &Views<'_>, symbols: &mut Symbols) -> Vec<Tree> {
    let mut trees = Vec::new();
    for metric in METRICS {
        for (by, name) in By::NAMED.into_iter().filter(|it| !it.0.is_idle(profile)) {
            let mut add = |flame: &Flame<'_>| split(flame, name, symbols, &mut trees);
            let view = View::new().metric(metric).by(by);
            match by {
                By::Stack => views.flame(metric).into_iter().for_each(add),
                _ => Flame::new(profile, &view, &PRUNING)
                    .iter()
                    .for_each(&mut add),
            }
        }
    }
    trees
}

fn split(flame: &Flame<'_>, by: &'static str, symbols: &mut Symbols, trees: &mut Vec<Tree>) {
    let first = trees.len();
    trees.extend(flame.roots.iter().map(|root| Tree {
        domain: root.domain,
        by,
        metric: field(flame.metric),
        estimated: root.basis != Basis::Exact,
        pruned: flame.pruned,
        frames: Vec::new(),
    }));
    for frame in flame.walk().map(|at| &flame.frames[at]) {
        let named = symbols.add(flame.symbol(frame));
        let tree = &mut trees[first + frame.root];
        tree.frames.push((named, frame.depth, frame.weight.value));
    }
}

/// The name of a metric's field in the rows of tables.
pub(super) fn field(metric: Metric) -> &'static str {
    match metric {
        Metric::Peak => "bytes_at_peak",
        Metric::Live => "live_bytes",
        Metric::Allocated => "allocated_bytes",
        Metric::Allocations => "allocations",
    }
}
