//! The sections of the text report on scopes and threads.

use super::MAX_ROWS;
use super::writer::{Text, name};
use crate::base::order::distinct;
use crate::base::units::{bytes, count, duration};
use crate::query::figures::{Figures, METRICS};
use crate::query::percentiles::Spread;
use crate::query::scopes::{ScopeFigures, ScopeRow};
use crate::query::threads::{LiveThreads, ThreadRow};
use crate::query::{group, notes};
use crate::render::words::cells::{figure, or_absent};

const FIGURES: &str = "at the peak|live|allocated|allocations";

fn figures(figures: &Figures) -> Vec<String> {
    METRICS.map(|metric| figure(figures, metric)).into()
}

pub(super) fn scopes(rows: &[ScopeRow<'_>], out: &mut Text) {
    let heading = "Scopes, with their children";
    let columns = format!("calls|call peak|{FIGURES}|own bytes|own allocations|<scope");
    out.section(heading, &columns, (rows, MAX_ROWS), |table, row| {
        let mut add = |per_call: [String; 2], it: &ScopeFigures, scope: &str| {
            let own = [
                bytes(it.own_allocated_bytes),
                count(it.own_allocations),
                name(scope),
            ];
            table.row([&per_call[..], &figures(&it.with_children), &own].concat());
        };
        let mark = row.freed_elsewhere_bytes.map_or("", |_| "*");
        let reach = match (row.shared_calls, row.all_threads) {
            (1.., _) => " (all threads, shared)",
            (0, true) => " (all threads)",
            (0, false) => "",
        };
        add(
            [
                count(row.calls),
                mark.to_owned() + &bytes(row.call_peak_bytes),
            ],
            &row.host,
            &format!("{}{reach}", row.name),
        );
        for it in &row.domains {
            add(
                Default::default(),
                &it.figures,
                &format!("  on {}", it.name),
            );
        }
    });
    for row in rows.iter().take(MAX_ROWS) {
        if let Some(freed) = row.freed_elsewhere_bytes {
            let text = format!(
                "{} may be too high: {}",
                name(row.name),
                notes::inflated(freed)
            );
            out.paragraph("  * ", &format!("the call peak of {text}"));
        }
        if row.shared_calls > 0 {
            let text = format!(
                "{} of {} calls of {} overlapped other calls with all_threads, and each counts the others' work too",
                count(row.shared_calls),
                count(row.calls),
                name(row.name)
            );
            out.paragraph("  shared: ", &text);
        }
    }
    hardware_counters(rows, out);
    let mut spreads = |what, pick: fn(&ScopeRow<'_>) -> Option<Spread>, unit: fn(u64) -> String| {
        let ended = rows.iter().filter_map(|row| Some((pick(row)?, row.name)));
        let (heading, columns) = (
            format!("Scopes: {what} per call"),
            "min|mean|p50|p90|p99|max|<scope",
        );
        out.section(
            &heading,
            columns,
            (ended, MAX_ROWS),
            |table, (it, scope)| {
                let cells = [it.min, it.mean, it.p50, it.p90, it.p99, it.max].map(unit);
                table.row(cells.into_iter().chain([name(scope)]));
            },
        );
    };
    spreads("host bytes", |row| row.bytes_per_call, bytes);
    spreads("time", |row| row.duration_ns, duration);
}

fn hardware_counters(rows: &[ScopeRow<'_>], out: &mut Text) {
    let rows = Vec::from_iter(rows.iter().filter(|row| !row.hardware_counters.is_empty()));
    let Some(first) = rows.first() else { return };
    let events = Vec::from_iter(first.hardware_counters.iter().map(|it| it.event)).join("|");
    let heading = "Scopes: hardware counters, on the calling thread";
    let columns = format!("calls|allocated|{events}|<scope");
    out.section(heading, &columns, (&rows, MAX_ROWS), |table, row| {
        let memory = [
            count(row.calls),
            bytes(row.host.with_children.allocated_bytes),
        ];
        let counts = row
            .hardware_counters
            .iter()
            .map(|it| or_absent(it.count, count));
        table.row(memory.into_iter().chain(counts).chain([name(row.name)]));
    });
    let counters = rows.iter().flat_map(|row| &row.hardware_counters);
    for (event, why) in distinct(counters.filter_map(|it| Some((it.event, it.absent?)))) {
        out.remark(&format!("no {event}: {why}"));
    }
}

/// A task that never finishes keeps all that it holds. `moment` is such as `at exit`.
pub(super) fn unfinished(rows: &[ScopeRow<'_>], moment: &str, out: &mut Text) {
    let heading = "Scopes: calls that never finished";
    let columns = format!("still running {moment}|dropped unfinished|of calls|<scope");
    let rows = group::ranked(rows, |row| row.open_calls.max(row.cancelled_calls));
    out.section(heading, &columns, (rows, MAX_ROWS), |table, row| {
        let counts = [row.open_calls, row.cancelled_calls, Some(row.calls)];
        let counts = counts.into_iter().map(|it| or_absent(it, count));
        table.row(counts.chain([name(row.name)]));
    });
}

pub(super) fn threads(rows: &[ThreadRow<'_>], out: &mut Text) {
    let columns = format!("{FIGURES}|<domain|<thread");
    out.section("Threads", &columns, (rows, MAX_ROWS), |table, row| {
        table.row(
            [
                figures(&row.figures),
                vec![row.domain.into(), name(row.name)],
            ]
            .concat(),
        );
    });
}

/// A few counts from the first to the last, so that a rise shows.
pub(super) fn live_threads(LiveThreads { most, points, .. }: &LiveThreads, out: &mut Text) {
    const STEPS: usize = 5;
    let shown = (0..=STEPS).map(|step| points[step * (points.len() - 1) / STEPS]);
    let shown = shown.map(|(ns, threads)| format!("{} at {}", count(threads), duration(ns)));
    let mut shown = Vec::from_iter(shown);
    shown.dedup();
    if *most > 1 {
        let text = format!("{}; at most {}", shown.join(", "), count(*most));
        out.paragraph("  threads alive: ", &text);
    }
}
