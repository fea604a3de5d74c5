//! The flamegraph of one profile: its notes, its colours and the figures in its tooltips.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

pub(crate) use super::layout::PRUNING;
use super::layout::{Paint, compose};
use crate::base::units;
use crate::profile::names::{Origin, Symbol};
use crate::profile::{Error, Profile};
use crate::query::figures::Metric;
use crate::query::flame::{Flame, Frame};
use crate::query::grouping::By;
use crate::query::notes;
use crate::query::view::View;
use crate::render::svg;
use crate::render::words::{caption, cells};

const LEGEND: [(Origin, &str); 4] = [
    (Origin::Own, "your code"),
    (Origin::Dependency, "dependencies"),
    (Origin::Std, "standard library"),
    (Origin::Native, "C and unnamed"),
];

pub(crate) fn svg(profile: &Profile, view: &View) -> Result<String, Error> {
    let view = &view.for_picture(profile);
    let flame = &Flame::new(profile, view, &PRUNING)?;
    let title = caption::flamegraph_title(profile, view);
    let mut notes = vec![totals(profile, view, flame)];
    notes.extend(flame.absent.iter().cloned());
    notes.extend(caption::notes(
        &profile.recording,
        view,
        flame.roots.iter().map(|root| &root.basis),
    ));
    if flame.roots.is_empty() {
        return Ok(svg::message(&title, &notes));
    }
    if view.by == By::Stack {
        notes.extend(notes::about_names(profile));
    }
    let is_shown = |origin| {
        let mut frames = flame.frames.iter();
        view.by == By::Stack && frames.any(|frame| flame.symbol(frame).origin == origin)
    };
    let legend = LEGEND.into_iter().filter(|&(origin, _)| is_shown(origin));
    let legend: Vec<_> = legend
        .map(|(origin, name)| (shades(origin)[0], name))
        .collect();
    compose(flame, view.by, &title, &notes, &legend, &|at| {
        let frame = &flame.frames[at];
        let share = units::percent(frame.weight.value, flame.frames[frame.root].weight.value);
        let mark = flame.error(frame).map_or("", |_| "~");
        let counted = |noun| format!(" in {mark}{}", units::counted(frame.weight.blocks, noun));
        let count = match view.by {
            By::Type if flame.metric.is_held() => counted("block"),
            By::Label if flame.metric.is_held() => counted("resource"),
            _ => String::new(),
        };
        Paint {
            figures: format!("{}{count}, {share}", amount(flame, frame)),
            fill: colour(flame.symbol(frame)),
        }
    })
}

fn totals(profile: &Profile, view: &View, flame: &Flame<'_>) -> String {
    if flame.roots.is_empty() {
        return "There is nothing in this view: its total is zero.".into();
    }
    let is_peak = flame.metric == Metric::Peak && view.by != By::Holder;
    let domains = flame.roots.iter().zip(&flame.frames).map(|(root, frame)| {
        let error = profile.recording.domains[root.domain.index()].peak_error_bytes;
        let bound = (is_peak && error > 0)
            .then(|| format!(" (the peak is known to within {})", units::bytes(error)));
        format!(
            "{} {}{}",
            root.symbol.function,
            amount(flame, frame),
            bound.unwrap_or_default()
        )
    });
    let mut text = domains.collect::<Vec<_>>().join(", ") + ".";
    if is_peak && flame.roots.len() > 1 {
        text += " Each domain is shown at its own peak.";
    }
    if flame.pruned {
        text += " Slivers are merged into their parents.";
    }
    text + " Click a frame to zoom."
}

fn amount(flame: &Flame<'_>, frame: &Frame) -> String {
    let amount = cells::with_error(flame.metric, frame.weight.value, flame.error(frame));
    match (flame.metric, frame.weight.value) {
        (Metric::Allocations, 1) => amount + " allocation",
        (Metric::Allocations, _) => amount + " allocations",
        _ => amount,
    }
}

/// Neighbours of one origin differ a little, and a function has the same shade in every picture.
fn colour(symbol: &Symbol) -> &'static str {
    shades(symbol.origin)[(FxBuildHasher.hash_one(&symbol.function) % 3) as usize]
}

fn shades(origin: Origin) -> [&'static str; 3] {
    match origin {
        Origin::Own => ["#ffab52", "#ffb866", "#fc9f4b"],
        Origin::Dependency => ["#a9cdee", "#b7d6f2", "#9ec5ea"],
        Origin::Std => ["#dde0e4", "#e5e7ea", "#d6dadf"],
        Origin::Native => ["#b9dfb4", "#c5e5c0", "#aed9a9"],
        Origin::Marker => ["#e6dcc3"; 3],
    }
}
