//! Runs each part of the client, and checks what only its profile shows.

use std::process::Command;

use serde_json::{Value, json};
use test_support::{Report, assert_has, row, rows};

use crate::client;

fn allocated_in<'a>(report: &'a Report, scope: &str) -> &'a Value {
    &row(&report["scopes"], "name", scope)["allocated_bytes"]
}

#[test]
fn profiles_views_and_bodies() {
    for part in ["profiles", "views", "http"] {
        client(part).env("MEMPROF_REPORT", "off").run().succeeded();
    }
}

#[test]
fn controls() {
    let report = client("controls").run().succeeded().report();
    assert_eq!(report["system"]["allocator_free_bytes"], 12_345);
}

#[test]
fn scopes() {
    let report = client("scopes").run().succeeded().report();
    assert_eq!(allocated_in(&report, "carried"), 4000);
    assert_eq!(allocated_in(&report, "future"), 1000);
}

#[test]
fn the_attribute() {
    let run = client("attribute").run().succeeded();
    assert_has(
        &run.stderr,
        &["client::attribute::reports", "max_allocations"],
    );
    let report = run.report();
    let functions = "plain asynchronous within_limits reports panics Model::method Stage::provided module::inner";
    let paths = functions
        .split(' ')
        .map(|it| format!("client::attribute::{it}"));
    let names: Vec<_> = paths
        .chain(["named", "made up"].map(String::from))
        .collect();
    for name in &names {
        assert_eq!(allocated_in(&report, name), 1000, "{name}");
    }
    assert_eq!(report["scopes"].as_array().unwrap().len(), names.len());
    row(&report["purposes"], "purpose", "scratch");
}

#[test]
fn manage() {
    let report = client("manage").run().succeeded().report();
    assert_eq!(row(&report["pools"], "name", "frames")["hits"], 1);
    for (name, backing) in [("arena", "heap"), ("pinned", "host"), ("device", "device")] {
        assert_eq!(row(&report["declared"], "name", name)["backing"], backing);
    }
}

#[test]
fn both_versions_of_wgpu() {
    for version in [30, 31] {
        let report = client(&format!("wgpu-{version}"))
            .run()
            .succeeded()
            .report();
        assert_eq!(report["gpu"]["devices"][0]["adapter"]["wgpu"], version);
        assert_eq!(row(&report["pools"], "name", "frames")["domain"], "gpu:0");
    }
}

#[test]
fn the_features_and_what_they_turn_on() {
    let mut cargo = Command::new(env!("CARGO"));
    let output = test_support::run(cargo.args(["metadata", "--no-deps", "--format-version=1"]));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let memprof = row(&metadata["packages"], "name", "memprof");
    for (feature, others) in [
        ("default", &["macros", "render"][..]),
        ("macros", &[]),
        ("render", &[]),
        ("cli", &["render"]),
        ("http", &["render"]),
        ("wgpu-30", &[]),
        ("wgpu-31", &[]),
        ("gpu-examples", &["wgpu-30"]),
    ] {
        let enabled = memprof["features"][feature].as_array().expect(feature);
        assert!(
            others.iter().all(|it| enabled.contains(&json!(it))),
            "{feature}"
        );
    }
    let targets = rows(&memprof["targets"], "name", "memprof");
    assert!(
        targets
            .iter()
            .any(|it| it["required-features"] == json!(["cli"]))
    );
}
