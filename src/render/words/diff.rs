//! The words for the difference between two profiles.

use super::{caption, cells};
use crate::query::diff::Pair;
use crate::query::diff::change::Change;
use crate::query::figures::Metric;
use crate::query::grouping::By;
use crate::query::view::View;
use crate::query::{fairness, notes};

/// `+1.50 MiB`, `-12`, or as a difference of inexact figures `~+1.50 MiB`.
pub(crate) fn signed(metric: Metric, change: &Change) -> String {
    let mark = if change.noise.is_some() { "~" } else { "" };
    let sign = ["-", "", "+"][(change.change.signum() + 1) as usize];
    format!("{mark}{sign}{}", cells::amount(metric, change.size()))
}

/// `+12.5%`, `new`, `gone` or `noise`. Empty if nothing changed.
pub(crate) fn relative(change: &Change) -> String {
    let percent = 100.0 * change.change as f64 / change.old as f64;
    match (change.old, change.new) {
        _ if change.change == 0 => String::new(),
        _ if change.within_noise => "noise".into(),
        (0, _) => "new".into(),
        (_, 0) => "gone".into(),
        _ if percent >= 900.0 => format!("×{:.0}", change.new as f64 / change.old as f64),
        _ if percent.abs() < 0.05 => "<0.1%".into(),
        _ => format!("{percent:+.1}%"),
    }
}

/// What qualifies a comparison.
pub(crate) fn notes(pair: &Pair<'_>) -> Vec<String> {
    let [old, new] = pair.sides.each_ref().map(|side| side.profile);
    let mut all = fairness::warnings(
        old,
        new,
        matches!(pair.view.by, By::Stack | By::Type | By::Holder),
    );
    // Without a recording, these are the notes on the view alone.
    all.extend(caption::notes(&Default::default(), &pair.view, []));
    let unfiltered = View {
        metric: pair.view.metric,
        ..View::new().by(pair.view.by)
    };
    let [of_old, of_new] = [old, new].map(|profile| {
        let mut found = caption::notes(&profile.recording, &unfiltered, []);
        if pair.view.by == By::Stack {
            found.extend(notes::about_names(profile));
        }
        found
    });
    for note in &of_old {
        let side = if of_new.contains(note) { "" } else { "old: " };
        all.push(format!("{side}{note}"));
    }
    let only_new = of_new.iter().filter(|note| !of_old.contains(note));
    all.extend(only_new.map(|note| format!("new: {note}")));
    all
}

pub(crate) const NOISE_NOTE: &str = "~ marks a figure that is not exact; \"noise\" is a change within two standard \
                          errors of sampling, or within the bound on a peak on several threads";
