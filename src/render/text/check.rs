//! The outcome of a check, as a table.

use super::writer::Text;
use crate::base::units;
use crate::query::check::VerdictRow;
use crate::query::figures::Metric;
use crate::render::words::cells;

pub(crate) fn text(outcomes: &[VerdictRow], notes: &[String]) -> String {
    let mut out = Text::default();
    out.table("<|<what|measured|limit|<", outcomes, |table, it| {
        let verdict = if it.holds() { "ok" } else { "BROKEN" };
        let measured = cells::with_error(it.metric, it.measured.value, it.measured.standard_error);
        let limit = cells::amount(it.metric, it.limit);
        table.row([verdict, &what(it), &measured, &limit, &remarks(it)]);
    });
    notes.iter().for_each(|note| out.line(note));
    let limits = units::counted(outcomes.len() as u64, "limit");
    out.line(&match outcomes.iter().filter(|it| !it.holds()).count() {
        0 => format!("passed: {limits}"),
        broken => format!("failed: {broken} of {limits} broken"),
    });
    out.0
}

fn what(outcome: &VerdictRow) -> String {
    let figure = match outcome.metric {
        Metric::Peak if outcome.scope.is_some() => "call peak",
        Metric::Peak => "peak",
        metric => cells::figure_name(metric),
    };
    match &outcome.scope {
        Some(scope) => format!("{} {figure} of {scope}", outcome.domain),
        None => format!("{} {figure}", outcome.domain),
    }
}

fn remarks(outcome: &VerdictRow) -> String {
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
