//! The differential flamegraph.

use super::layout::{self, Paint};
use crate::profile::Error;
use crate::query::diff::Pair;
use crate::query::diff::change::Change;
use crate::query::diff::tree;
use crate::query::figures::Metric;
use crate::query::flame::{Pruning, Weight};
use crate::render::svg;
use crate::render::words::diff::{self, NOISE_NOTE, relative, signed};
use crate::render::words::{caption, cells};

/// A tooltip has three figures more than usual, which take up to an eighth of a frame's bytes.
const PRUNING: Pruning = Pruning {
    budget: layout::PRUNING.budget / 8 * 7,
    ..layout::PRUNING
};
/// From a small change to one of over half of the frame's width.
const REDS: [&str; 3] = ["#fbd9d3", "#f7b0a5", "#f28474"];
const BLUES: [&str; 3] = ["#d5e6f7", "#a9cdee", "#7ab1e4"];
const GREY: &str = "#e5e7ea";

pub(crate) fn svg(pair: &Pair<'_>) -> Result<String, Error> {
    let (flame, changes) = tree::build(pair, &PRUNING)?;
    let title = caption::flamegraph_title(pair.sides[1].profile, &pair.view) + ", old to new";
    let totals = flame.roots.iter().zip(&changes).map(|(root, change)| {
        format!(
            "{} {}. ",
            root.symbol.function,
            describe(flame.metric, change)
        )
    });
    let mut notes = vec![totals.collect::<String>()];
    notes[0] += match (flame.roots.is_empty(), flame.pruned) {
        (true, _) => "There is nothing in this view: both totals are zero.",
        (_, true) => "Each stack is as wide as the larger of its two figures, slivers merged.",
        (_, false) => "Each stack is as wide as the larger of its two figures.",
    };
    let is_inexact = changes.iter().any(|change| change.noise.is_some());
    notes.extend(is_inexact.then(|| NOISE_NOTE.into()));
    notes.extend(flame.absent.iter().cloned());
    notes.extend(diff::notes(pair));
    if flame.roots.is_empty() {
        return Ok(svg::message(&title, &notes));
    }
    let same = if is_inexact {
        "the same, or noise"
    } else {
        "the same"
    };
    let legend = [(REDS[2], "grew"), (BLUES[2], "shrank"), (GREY, same)];
    layout::compose(&flame, pair.view.by, &title, &notes, &legend, &|at| Paint {
        figures: describe(flame.metric, &changes[at]),
        fill: colour(&changes[at], flame.frames[at].weight.width()),
    })
}

/// `1.00 MiB to 1.50 MiB, +512 KiB, +50.0%`.
fn describe(metric: Metric, change: &Change) -> String {
    let [old, new] = [change.old, change.new].map(|value| cells::amount(metric, value));
    match change.change {
        0 => format!("{new} in both"),
        _ => format!(
            "{old} to {new}, {}, {}",
            signed(metric, change),
            relative(change)
        ),
    }
}

fn colour(change: &Change, width: u64) -> &'static str {
    let shade = match change.size() as f64 / width as f64 {
        ..0.1 => 0,
        ..0.5 => 1,
        _ => 2,
    };
    match change.change {
        _ if !change.is_real() => GREY,
        1.. => REDS[shade],
        _ => BLUES[shade],
    }
}
