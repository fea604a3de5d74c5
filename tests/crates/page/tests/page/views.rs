//! Every view of the flamegraph, held against the command, and the page in a narrow window.

use std::collections::BTreeMap;

use memprof::{By, Fold, Metric};
use serde_json::Value;
use test_support::Run;

use crate::reader::Reader;

/// Clicks through every combination of the section's choices, whatever they are. Gives the URL's
/// choices for each, with the domain's name and its total or the notice in its place.
const EVERY_VIEW: &str = r##"(async () => {
    const options = (label) => all(`#flamegraph [aria-label=${label}]:not([hidden]) input`);
    const inverted = all("#flamegraph .check input")[0];
    const views = [];
    const visit = async ([label, ...others]) => {
        for (const option of options(label).length ? options(label) : [null]) {
            option?.click();
            if (others.length) await visit(others);
            else for (const _ of [1, 2]) inverted.click(), views.push(await look());
        }
    };
    const look = async () => {
        await 0;
        while (all(".flame").length && !all(".frame").length) await new Promise(requestAnimationFrame);
        const choices = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
        const total = all(".flame-status b")[0]?.title.replace(/\D/g, "");
        return { ...choices, total: Number(total ?? 0), notice: all("#flamegraph .empty")[0]?.textContent };
    };
    await visit(["Domain", "Metric", "Frames", "Fold"]);
    return views;
})()"##;

/// The sum of the command's folded stacks for each domain, and whether any has two different ones.
fn totals(run: &Run, metric: &str, by: &str) -> (BTreeMap<String, u64>, bool) {
    let folded = run.memprof(&format!(
        "export out --format folded --metric {metric} --by {by}"
    ));
    assert!(folded.status.success() || folded.stdout.is_empty());
    let mut totals = BTreeMap::new();
    for line in folded.stdout.lines() {
        let (stack, figure) = line.rsplit_once(' ').unwrap();
        let domain = stack.split(';').next().unwrap();
        *totals.entry(domain.to_owned()).or_default() += figure.parse::<u64>().unwrap();
    }
    let is_divided = folded.stdout.lines().count() > totals.len();
    (totals, is_divided)
}

/// Returns how many views were empty.
fn assert_every_view_is_the_commands(page: &mut Reader, run: &Run) -> usize {
    let Value::Array(views) = page.eval(EVERY_VIEW) else {
        panic!("there are no views");
    };
    page.assert_quiet();
    let domains = run.report().profile.totals().len();
    let choice = |view: &Value, name, usual| view[name].as_str().unwrap_or(usual).to_owned();
    for (_, metric) in Metric::NAMED {
        for (grouping, by) in By::NAMED {
            let (totals, is_divided) = totals(run, metric, by);
            let is_it = |view: &&Value| {
                choice(view, "metric", "peak") == metric && choice(view, "by", "stack") == by
            };
            let views = Vec::from_iter(views.iter().filter(is_it));
            let folds = match grouping {
                By::Stack => Fold::NAMED.len(),
                _ if views.is_empty() && !is_divided => continue,
                _ => 1,
            };
            assert_eq!(views.len(), domains * folds * 2, "{metric} by {by}");
            for view in views {
                let domain = choice(view, "domain", "host").replace(';', ",");
                let total = totals.get(&domain).copied().unwrap_or(0);
                assert_eq!(view["total"], total, "{view}");
                assert_eq!(view["notice"].is_string(), total == 0, "{view}");
            }
        }
    }
    views.iter().filter(|view| view["total"] == 0).count()
}

fn assert_names_and_figures_can_be_read(page: &mut Reader) {
    // A name that is cut has more than its box shows, to the right or below.
    let cut = page.eval(
            "all('html, nav, .scroll, .symbol > *, .card, .tile b')
                .filter((it) => it.scrollWidth > it.clientWidth + 1 && it.clientWidth > 0
                    || it.matches('.symbol > *') && it.textContent.length < 60 && it.scrollHeight > it.clientHeight + 1)
                .map((it) => it.innerText.slice(0, 120))",
        );
    assert_eq!(cut, serde_json::json!([]));
    page.click("nav a:last-child", "");
    assert_eq!(
        page.eval("all('section').at(-1) === document.activeElement"),
        true
    );
}

#[test]
fn every_view_has_the_commands_total_and_all_fits_900_pixels() {
    let runs = crate::varied_runs();
    let Some(mut page) = Reader::new() else {
        return;
    };
    page.resize(900);
    let mut empty_views = 0;
    for run in runs {
        page.open(&run.file("report.html"));
        assert_names_and_figures_can_be_read(&mut page);
        empty_views += assert_every_view_is_the_commands(&mut page, &run);
    }
    assert!(empty_views > 0);
}

#[test]
fn a_view_whose_total_is_zero_says_so() {
    let Some(mut page) = Reader::new() else {
        return;
    };
    let run = crate::run(&["balanced"], "exact");
    page.open(&run.file("report.html"));
    page.click("#flamegraph label", "scratch");
    page.click("#flame-search", "");
    page.write("run");
    page.assert_reads(".found", &["1.00 MiB at the peak"]);
    page.click("#flamegraph label", "Live at exit");
    page.assert_reads("#flamegraph .empty", &["its total is zero"]);
    page.assert_reads("#functions .empty", &["its total is zero"]);
    page.click("#flame-search", "");
    page.press("Enter");
    page.resize(1000);
    page.assert_quiet();

    page.reload();
    page.assert_reads("#flamegraph .empty", &["its total is zero"]);
    page.click("#flamegraph label", "Allocated");
    page.assert_reads(".flame-status", &["scratch", "1.00 MiB"]);
    page.assert_quiet();
}
