//! The report's figures, through its JSON and its text.

use memprof_runtime::raw::*;
use serde_json::{Value, json};

use crate::made_up::{MadeUp, json};

fn pick(rows: &Value, fields: &[&str]) -> Value {
    let row = |row: &Value| {
        fields
            .iter()
            .map(|&it| row.get(it).expect(it).clone())
            .collect::<Value>()
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn sites_merge_at_their_innermost_own_frame() {
    let mut it = MadeUp::new();
    it.held(
        &[
            "app::main@1",
            "app::load@12",
            "serde::parse",
            "alloc::vec::Vec::push",
        ],
        100,
    );
    it.held(
        &["app::main@2", "app::load@12", "alloc::string::String::push"],
        50,
    );
    it.held(&["app::main@2", "app::load@13"], 20);
    it.held(&["tokio::run", "tokio::grow", "alloc::vec::Vec::push"], 7);
    let expected = json!([
        ["app::load", 12, 150, 2],
        ["app::load", 13, 20, 1],
        ["tokio::grow", null, 7, 1]
    ]);
    let profile = it.profile();
    assert_eq!(
        pick(
            &json(&profile)["sites"],
            &["function", "line", "bytes_at_peak", "allocations"]
        ),
        expected
    );
    assert!(
        profile
            .report()
            .contains("150 B  84.7%  app::load (src/main.rs:12)")
    );
    assert!(
        profile
            .report()
            .contains("100 B  56.5%    of which in serde::parse")
    );
}

#[test]
fn recursion_counts_once_and_other_domains_stand_beside_the_host() {
    let mut it = MadeUp::new();
    let walk = it.scope(ScopePathId::NONE, "walk");
    let visit = it.scope(walk, "visit");
    let again = it.scope(visit, "walk");
    for (path, bytes) in [
        (ScopePathId::NONE, 1000),
        (walk, 100),
        (visit, 20),
        (again, 3),
    ] {
        it.block(
            Place {
                path,
                ..Place::default()
            },
            bytes,
        );
    }
    let domain = it.domain("gpu:0");
    it.block(
        Place {
            path: again,
            domain,
            ..Place::default()
        },
        4096,
    );
    it.recording.scopes[0].durations = Distribution {
        min: 10,
        max: 1000,
        sum: 1090,
        histogram: vec![(10, 9), (1023, 1)],
    };

    let scopes = &json(&it.profile())["scopes"];
    let fields = [
        "name",
        "calls",
        "allocations",
        "allocated_bytes",
        "own_allocated_bytes",
        "bytes_at_peak",
    ];
    assert_eq!(
        pick(scopes, &fields),
        json!([["walk", 2, 3, 123, 103, 123], ["visit", 1, 2, 23, 20, 23]])
    );
    assert_eq!(
        pick(&scopes[0]["domains"], &["name", "allocated_bytes"]),
        json!([["gpu:0", 4096]])
    );
    assert_eq!(
        scopes[0]["duration_ns"],
        json!({"min": 10, "mean": 109, "p50": 10, "p90": 10, "p99": 1000, "max": 1000})
    );
    assert_eq!(scopes[1]["duration_ns"], Value::Null);
}

#[test]
fn what_was_not_measured_is_null_and_says_why() {
    let mut it = MadeUp::new();
    let path = it.scope(ScopePathId::NONE, "load");
    it.block(
        Place {
            path,
            ..Place::default()
        },
        64,
    );
    it.recording.mode = Mode::Counters;
    it.recording.sites.clear();
    let domain = it.domain("foreign");
    it.block(
        Place {
            domain,
            ..Place::default()
        },
        5,
    );
    it.recording.domains[1].frees_unseen = Some("it has no free hook".into());

    let (report, text) = (json(&it.profile()), it.profile().report());
    let domains = pick(
        &report["domains"],
        &["allocated_bytes", "peak_bytes", "live_bytes"],
    );
    assert_eq!(domains, json!([[64, 64, 64], [5, null, null]]));
    assert_eq!(
        pick(
            &report["scopes"],
            &["allocated_bytes", "bytes_at_peak", "live_bytes"]
        ),
        json!([[64, null, null]])
    );
    assert_eq!(
        pick(&report["sites"], &["domain", "live_bytes"]),
        json!([["foreign", null]])
    );
    assert!(
        text.contains("it has no free hook")
            && text.contains("mode counters records no host sites"),
        "{text}"
    );
}

#[test]
fn estimates_bounds_and_limits_are_stated() {
    let mut it = MadeUp::new();
    it.held(&["app::main"], 8 << 20);
    (it.recording.mode, it.recording.sample_bytes) = (Mode::Sampled, Some(512 << 10));
    it.recording.domains[0].peak_error_bytes = 64 << 10;
    it.recording.limits.push(LimitPassed {
        kind: "stack-depth".into(),
        message: "3 stacks were cut".into(),
    });
    let profile = it.profile();
    assert_eq!(
        json(&profile)["sites"][0]["standard_errors"]["live_bytes"],
        2 << 20
    );
    assert_eq!(
        json(&profile)["threads"][0]["standard_errors"]["allocated_bytes"],
        Value::Null
    );
    for text in [
        profile.report(),
        profile.flamegraph(&memprof::View::new()).unwrap(),
    ] {
        for words in ["~8.00 MiB ±25%", "64.0 KiB", "3 stacks were cut"] {
            assert!(text.contains(words), "no {words} in {text}");
        }
    }
}

#[test]
fn names_cannot_steer_a_terminal() {
    let mut it = MadeUp::new();
    let path = it.scope(ScopePathId::NONE, "red\x1b[31m\nГлава");
    it.block(
        Place {
            path,
            ..Place::default()
        },
        1,
    );
    assert!(it.profile().report().contains("red\\u{1b}[31m\\nГлава"));
    assert_eq!(
        json(&it.profile())["scopes"][0]["name"],
        "red\x1b[31m\nГлава"
    );
}

#[test]
fn calls_that_never_ended_are_counted() {
    let mut it = MadeUp::new();
    for (name, began, ended) in [("solve", 1000, 250), ("parse", 9, 9)] {
        it.scope(ScopePathId::NONE, name);
        let scope = it.recording.scopes.last_mut().unwrap();
        (scope.calls, scope.durations.histogram) = (began, vec![(8, ended)]);
    }
    let open = |it: &MadeUp| pick(&json(&it.profile())["scopes"], &["name", "open_calls"]);
    assert_eq!(open(&it), json!([["parse", 0], ["solve", 750]]));
    let text = it.profile().report();
    let (_, section) = text.split_once("never finished\n").unwrap();
    let row = Vec::from_iter(section.lines().nth(1).unwrap().split_whitespace());
    assert_eq!(row, ["750", "-", "1,000", "solve"]);
    it.recording.since_ns = 1;
    assert_eq!(open(&it), json!([["parse", null], ["solve", null]]));
}

#[test]
fn the_number_of_live_threads_is_given_over_time() {
    let mut it = MadeUp::new();
    it.recording.timeline = Timeline {
        times_ns: vec![0, 1, 2, 3, 4, 5],
        series: vec![Series {
            domain: DomainId::HOST,
            gauge: Gauge::Threads,
            values: vec![Some(1), Some(1), None, Some(90), Some(80), Some(80)],
        }],
    };
    let profile = it.profile();
    assert_eq!(
        json(&profile)["live_threads"],
        json!({ "first": 1, "most": 90, "last": 80, "points": [[0, 1], [3, 90], [4, 80], [5, 80]] })
    );
    let text = "threads alive: 1 at 0 ns, 90 at 3 ns, 80 at 4 ns, 80 at 5 ns; at most 90";
    assert!(profile.report().contains(text));
}
