//! Comparing two profiles whose differences are known.

use std::collections::BTreeMap;

use memprof::{By, ErrorKind, Metric, View};
use memprof_runtime::raw::*;
use serde_json::{Value, json};

use crate::made_up::MadeUp;

fn holding(sites: &[(&str, u64)]) -> MadeUp {
    let mut it = MadeUp::new();
    for (stack, bytes) in sites {
        it.held(&stack.split(';').collect::<Vec<_>>(), *bytes);
    }
    it
}

fn sampled(mut it: MadeUp, distance: u64) -> MadeUp {
    (it.recording.mode, it.recording.sample_bytes) = (Mode::Sampled, Some(distance));
    it
}

fn compared<R>(old: &MadeUp, new: &MadeUp, view: View, read: fn(memprof::Diff<'_>) -> R) -> R {
    read(old.profile().diff(&new.profile(), &view).unwrap())
}

fn document(old: &MadeUp, new: &MadeUp, view: View) -> Value {
    compared(old, new, view, |diff| {
        serde_json::from_str(&diff.json().unwrap()).unwrap()
    })
}

/// The host's rows: name, old and new lines, and the change of live bytes.
fn rows(old: &MadeUp, new: &MadeUp, view: View) -> Value {
    let document = document(old, new, view);
    let rows = document["domains"][0]["rows"].as_array().unwrap().iter();
    rows.map(|it| {
        json!([
            it["name"],
            it["old_lines"],
            it["new_lines"],
            it["live"]["change"]
        ])
    })
    .collect()
}

/// Each frame's tooltip, and whether it is red (1), blue (-1) or grey (0).
fn frames(old: &MadeUp, new: &MadeUp, view: View) -> BTreeMap<String, i32> {
    let svg = compared(old, new, view, |diff| diff.flamegraph().unwrap());
    assert!(svg.len() < 2_000_000);
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    let svg = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    let frames = svg
        .descendants()
        .filter(|node| node.has_tag_name("title"))
        .map(|title| {
            let fill = title
                .next_sibling_element()
                .unwrap()
                .attribute("fill")
                .unwrap();
            let [red, blue] = [1..3, 5..7].map(|it| i32::from_str_radix(&fill[it], 16).unwrap());
            (title.text().unwrap().into(), ((red - blue) / 16).signum())
        });
    frames.collect()
}

#[test]
fn sites_are_matched_although_lines_moved() {
    let old = holding(&[
        ("app::same@5", 100),
        ("app::two@10", 1000),
        ("app::two@12", 500),
        ("app::split@20", 64),
        ("app::gone@30", 300),
    ]);
    let new = holding(&[
        ("app::added@2", 50),
        ("app::two@112", 900),
        ("app::two@109", 800),
        ("app::split@120", 64),
        ("app::split@121", 8),
        ("app::same@105", 100),
    ]);
    assert_eq!(
        rows(&old, &new, View::new()),
        json!([
            ["app::two", [12], [112], 400],
            ["app::gone", [30], [], -300],
            ["app::two", [10], [109], -200],
            ["app::added", [], [2], 50],
            ["app::split", [20], [120, 121], 8],
        ])
    );
    assert_eq!(
        rows(&old, &new, View::new().only("gone")),
        json!([["app::gone", [30], [], -300]])
    );
    assert_eq!(rows(&new, &new, View::new()), json!([]));
    let text = compared(&old, &new, View::new(), |diff| diff.to_string());
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in [
        "-42 B -2.1% 1.92 KiB 1.88 KiB live bytes",
        "+400 B +80.0% 500 B 900 B app::two (src/main.rs:112)",
        "-300 B gone 300 B 0 B app::gone (was src/main.rs:30)",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn within_one_build_lines_are_matched_exactly() {
    let [mut old, mut new] = ["app::f@1", "app::f@2"].map(|site| holding(&[(site, 10)]));
    assert_eq!(rows(&old, &new, View::new()), json!([]));
    for it in [&mut old, &mut new] {
        it.recording.modules.push(Module {
            build_id: vec![1, 2],
            ..Module::default()
        });
    }
    let expected = json!([["app::f", [1], [], -10], ["app::f", [], [2], 10]]);
    assert_eq!(rows(&old, &new, View::new()), expected);
}

#[test]
fn a_scope_changes_with_its_children_and_a_domain_may_be_new() {
    let [old, mut new] = [100, 160].map(|bytes| {
        let mut it = MadeUp::new();
        let path = ["outer", "inner", "outer"]
            .iter()
            .fold(ScopePathId::NONE, |path, name| it.scope(path, name));
        it.block(
            Place {
                path,
                ..Place::default()
            },
            bytes,
        );
        it
    });
    let expected = json!([["inner", [], [], 60], ["outer", [], [], 60]]);
    assert_eq!(rows(&old, &new, View::new().by(By::Scope)), expected);
    let domain = new.domain("gpu:0");
    new.block(
        Place {
            domain,
            ..Place::default()
        },
        4096,
    );
    let gpu = document(&old, &new, View::new().domain("gpu:0"));
    assert_eq!(gpu["domains"][0]["peak"]["change"], 4096);
}

#[test]
fn sampling_noise_is_marked_and_comes_last() {
    // Two standard errors of the first difference are 2 * sqrt(1000 * 2,050,000) = 90,554.
    let old = sampled(
        holding(&[("app::steady", 1_000_000), ("app::leak", 1000)]),
        1000,
    );
    let new = sampled(
        holding(&[("app::steady", 1_050_000), ("app::leak", 30_000)]),
        1000,
    );
    let host = &document(&old, &new, View::new())["domains"][0];
    assert_eq!(host["live"]["noise"], Value::Null, "totals are exact");
    assert_eq!(host["rows"][0]["live"]["noise"], 90_554);
    let text = compared(&old, &new, View::new().metric(Metric::Live), |diff| {
        diff.to_string()
    });
    let sites: Vec<_> = text.lines().filter(|line| line.contains("app::")).collect();
    assert!(
        sites[0].contains("~+28.3 KiB") && !sites[0].contains("noise"),
        "{text}"
    );
    assert_eq!(sites[0].matches('~').count(), 3, "{text}");
    assert!(
        sites[1].ends_with("app::steady") && sites[1].contains("noise"),
        "{text}"
    );
    let colours: Vec<_> = frames(&old, &new, View::new()).into_values().collect();
    assert_eq!(colours, [1, 0, 0], "leak, steady, host");
}

#[test]
fn an_absent_figure_is_never_a_change() {
    let (old, mut new) = (
        holding(&[("app::load", 100)]),
        holding(&[("app::load", 300)]),
    );
    new.recording.mode = Mode::Counters;
    new.recording.sites.clear();
    let found = document(&old, &new, View::new());
    assert_eq!(found["domains"][0]["peak"]["change"], 200);
    assert_eq!(found["domains"][0]["rows"], json!([]));
    assert!(
        found["notes"][0]
            .as_str()
            .unwrap()
            .starts_with("in the new profile, mode counters")
    );
    let by_thread = document(&old, &new, View::new().by(By::Thread));
    let main = &by_thread["domains"][0]["rows"][0];
    assert_eq!(
        (&main["allocated"]["change"], &main["live"]),
        (&json!(200), &Value::Null)
    );
    let (old, new) = (old.profile(), new.profile());
    for view in [
        View::new().metric(Metric::Live),
        View::new().domain("gpu:0"),
    ] {
        assert_eq!(
            old.diff(&new, &view).unwrap_err().kind(),
            ErrorKind::Unavailable
        );
    }
}

#[test]
fn the_flamegraph_shows_what_came_and_what_went() {
    let odd = "<script>&\"名";
    let old = holding(&[
        ("main;gone;vec", 300),
        ("main;same", 100),
        ("main;grew;vec", 100),
    ]);
    let new = holding(&[("main;grew;vec", 200), ("main;same", 100), (odd, 5)]);
    let found = frames(&old, &new, View::new());
    for (tooltip, colour) in [
        ("host (500 B to 305 B, -195 B, -39.0%)", -1),
        ("gone (300 B to 0 B, -300 B, gone)", -1),
        ("grew (100 B to 200 B, +100 B, +100.0%)", 1),
        ("same (100 B in both)", 0),
        (&format!("{odd} (0 B to 5 B, +5 B, new)"), 1),
    ] {
        assert_eq!(found.get(tooltip), Some(&colour), "{found:?}");
    }
    let inverted = frames(&old, &new, View::new().inverted(true));
    assert_eq!(
        inverted.get("vec (400 B to 200 B, -200 B, -50.0%)"),
        Some(&-1)
    );
    assert!(frames(&old, &new, View::new().only("nothing")).is_empty());
}

#[test]
fn rows_add_up_to_the_totals_and_a_large_picture_stays_small() {
    let mut random = fastrand::Rng::with_seed(5);
    let [old, new] = [(); 2].map(|()| {
        let mut it = MadeUp::new();
        for _ in 0..2000 {
            let frame = |_| format!("app::f{}@{}", random.u8(..200), random.u8(1..4));
            it.held(
                &(0..4).map(frame).collect::<Vec<_>>(),
                random.u64(1..1 << 30),
            );
        }
        it
    });
    let host = &document(&old, &new, View::new())["domains"][0];
    for metric in ["peak", "live", "allocated", "allocations"] {
        let rows = host["rows"].as_array().unwrap().iter();
        let sum: i64 = rows
            .map(|row| row[metric]["change"].as_i64().unwrap())
            .sum();
        assert_eq!(host[metric]["change"], sum);
    }
    assert!(frames(&old, &new, View::new()).len() > 1000);
}

#[test]
fn a_small_site_that_got_no_sample_is_not_gone() {
    let (mut old, mut new) = (MadeUp::new(), MadeUp::new());
    old.held(&["app::small"], 548);
    old.held(&["app::large"], 1 << 20);
    (new.recording.mode, new.recording.sample_bytes) = (Mode::Sampled, Some(4096));
    let (old, new) = (old.profile(), new.profile());
    let domains = old.diff(&new, &View::new()).unwrap().domains();
    let is_noise = |row: usize, metric| domains[0].rows()[row].get(metric).unwrap().within_noise;
    for metric in [Metric::Peak, Metric::Allocations] {
        assert!(!is_noise(0, metric) && is_noise(1, metric), "{metric:?}");
    }
}
