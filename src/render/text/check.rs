//! The outcome of a check, as a table.

use super::table::Align::{Left, Right};
use super::table::Table;
use crate::base::units;
use crate::query::check::Outcome;
use crate::query::figures::Metric;
use crate::render::words::cells;

pub(crate) fn text(outcomes: &[Outcome], notes: &[String]) -> String {
    let mut table = Table::new(&[
        ("", Left),
        ("what", Left),
        ("measured", Right),
        ("limit", Right),
        ("", Left),
    ]);
    for outcome in outcomes {
        let verdict = if outcome.holds() { "ok" } else { "BROKEN" };
        let measured = match (outcome.measured.value, outcome.measured.standard_error) {
            (value, None) => cells::amount(outcome.metric, value),
            (value, error) => cells::estimate(outcome.metric, value, error),
        };
        let limit = cells::amount(outcome.metric, outcome.limit);
        table.row([
            verdict,
            &what(outcome),
            &measured,
            &limit,
            &remarks(outcome),
        ]);
    }
    let mut out = String::new();
    table.write(&mut out);
    for note in notes {
        out.extend([&crate::profile::printable(note), "\n"]);
    }
    let limits = units::counted(outcomes.len() as u64, "limit");
    out + &match outcomes.iter().filter(|it| !it.holds()).count() {
        0 => format!("passed: {limits}\n"),
        broken => format!("failed: {broken} of {limits} broken\n"),
    }
}

fn what(outcome: &Outcome) -> String {
    let figure = match outcome.metric {
        Metric::Peak if outcome.scope.is_some() => "call peak",
        Metric::Peak => "peak",
        Metric::Live => "live bytes",
        Metric::Allocated => "allocated bytes",
        Metric::Allocations => "allocations",
    };
    match &outcome.scope {
        Some(scope) => format!("{} {figure} of {scope}", outcome.domain),
        None => format!("{} {figure}", outcome.domain),
    }
}

fn remarks(outcome: &Outcome) -> String {
    let amount = |value| cells::amount(outcome.metric, value);
    let measured = outcome.measured;
    let distance = measured.value.abs_diff(outcome.limit);
    let mut remarks = Vec::new();
    if !outcome.holds() {
        remarks.push(format!("{} over", amount(distance)));
    }
    if let Some((before, percent)) = outcome.baseline {
        remarks.push(format!("baseline {} + {percent}%", amount(before)));
    }
    if distance < measured.bound {
        remarks.push(format!("known only to within {}", amount(measured.bound)));
    }
    if measured
        .standard_error
        .is_some_and(|error| distance / 2 < error)
    {
        remarks.push("too close for an estimate to tell".into());
    }
    remarks.join("; ")
}
