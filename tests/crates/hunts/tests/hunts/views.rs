//! The views by type and by holder, on a program whose cache and leak come from one line.
#![cfg(target_arch = "x86_64")]

use memprof::{By, Metric, View};
use test_support::{assert_has, row};

use crate::rig::{Hunt, assert_near};

const SENT: &str = "static hunt::kept_elsewhere::SENT";

#[test]
fn a_scanned_run_shows_its_types_and_holders() {
    let run = Hunt("kept_elsewhere", &[("MEMPROF_HOLDERS", "on")]).run("flawed", "exit");
    let report = run.report();
    let last = &report["holders"]["live"];
    let sent = &row(&last["rows"], "type", SENT)["retained_bytes"];
    assert_near(sent, 3000 * 8192, 2);

    let view = View::new().metric(Metric::Live);
    let stacks = report.folded(&view.clone().by(By::Holder));
    let under = |prefix: &str| -> u64 {
        let matching = stacks.iter().filter(|it| it.0.starts_with(prefix));
        matching.map(|it| it.1).sum()
    };
    assert_eq!(under(&format!("host;{SENT};BTreeMap<u32, ")), *sent);
    assert_eq!(under("host;"), last["bytes"]);

    let by_type = report.folded(&view.by(By::Type));
    assert_eq!(
        by_type.iter().map(|it| it.1).sum::<u64>(),
        report.host("live_bytes")
    );
    let (site, top) = (&report["sites"][0], &report["types"][0]);
    assert_eq!(site["function"], "hunt::kept_elsewhere::render");
    assert_eq!(site["type"], top["name"]);
    assert_eq!(
        site["live_bytes"],
        site["live_blocks"].as_u64().unwrap() * 8192
    );

    let picture = |name| std::fs::read_to_string(run.file(name)).unwrap();
    assert_has(&picture("holders.svg"), &[SENT, "the fullest scan was at"]);
    assert_has(&picture("types.svg"), &["by type", " blocks, "]);
    assert_has(&report.text(), &["Holders, at the fullest", "Types, host"]);
}

#[test]
fn tasks_that_never_finish_are_counted_however_the_run_ends() {
    let hunt = Hunt("timeout_task", &[]);
    for (ending, open, cancelled) in [("exit", 750, 0), ("term", 750, 0), ("return", 0, 750)] {
        let report = hunt.run("flawed", ending).report();
        let solve = row(&report["scopes"], "name", "hunt::timeout_task::solve");
        assert_near(&solve["open_calls"], open, 0);
        assert_near(&solve["cancelled_calls"], cancelled, 0);
        assert_has(&report.text(), &["calls that never finished"]);
    }
}
