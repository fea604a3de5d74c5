//! Textures that pile up on a GPU, all from one helper.

use serde_json::Value;
use test_support::{Report, assert_has, row, rows};

use crate::rig::{Hunt, MIB, assert_near};

fn has_adapter() -> bool {
    let instance = wgpu30::Instance::default();
    let found = pollster::block_on(instance.request_adapter(&Default::default())).is_ok();
    if !found {
        test_support::skip("there is no Vulkan adapter, such as lavapipe");
    }
    found
}

#[track_caller]
fn is_growth(finding: &Value, bytes: u64) {
    assert_eq!(finding["domain"], "gpu:0");
    // If another function calls the helper too, the finding is at the caller that grows.
    assert_has(
        &format!("{} {}", finding["site"], finding["evidence"]),
        &["hunt::gpu_leak::make"],
    );
    assert_near(&finding["bytes_at_stake"], bytes, 4);
}

/// What the report says can be keeping most of the textures of that label at the peak.
fn held_by<'a>(report: &'a Report, label: &str) -> Option<&'a str> {
    let rows = rows(
        &report["gpu"]["devices"][0]["peak"]["resources"],
        "label",
        label,
    );
    rows[0]["held_by"].as_str()
}

#[test]
fn three_leaks_are_split_by_caller_and_by_label_with_their_keepers() {
    if !has_adapter() {
        return;
    }
    let hunt = Hunt("gpu_leak mixed", &[]);
    hunt.finds("growth", |it, report| {
        is_growth(it, 180 * MIB);
        (0..3).for_each(|at| assert_near(&it["callers"][at]["at_stake"], 60 * MIB, 2));
        for label in ["history", "view", "bind"] {
            let row = row(&report["labels"], "name", label);
            assert_eq!(
                (&row["bytes_at_peak"], &row["blocks_at_peak"]),
                (&(60 * MIB).into(), &60.into())
            );
        }
        let keepers = [
            "a view, probably one from hunt::gpu_leak::view",
            "a bind group from hunt::gpu_leak::bind",
        ];
        assert_has(held_by(report, "view").unwrap(), &keepers[..1]);
        assert_has(held_by(report, "bind").unwrap(), &keepers[1..]);
        assert_eq!(held_by(report, "history"), None);
        assert!(report["findings"][1].is_null());
        assert_has(it["evidence"].as_str().unwrap(), &keepers);
    });
    hunt.is_mended();
}

#[test]
fn each_leak_alone_is_found_in_each_setting() {
    if !has_adapter() {
        return;
    }
    for (line, mib) in [
        ("history base", 60),
        ("history resize checkpoints", 150),
        ("view devicefirst", 60),
        ("view checkpoints base", 60),
        ("bind resize", 150),
        ("bind devicefirst", 60),
    ] {
        Hunt(&format!("gpu_leak {line}"), &[]).finds("growth", |it, _| is_growth(it, mib * MIB));
    }
}

#[test]
fn a_program_that_cleans_up_still_shows_its_peak() {
    if !has_adapter() {
        return;
    }
    let run = Hunt("gpu_leak mixed", &[]).run("flawed", "return");
    let report = run.report();
    let device = &report["gpu"]["devices"][0];
    assert_eq!(row(&report["domains"], "name", "gpu:0")["live_bytes"], 0);
    let rows = device["peak"]["resources"].as_array().unwrap().iter();
    assert_eq!(
        rows.map(|it| it["bytes"].as_u64().unwrap()).sum::<u64>(),
        180 * MIB
    );
    assert_near(&device["peak"]["retained"]["bytes"], 59 * MIB, 2);
    assert_near(&device["fullest"]["tracked"]["bytes"], 180 * MIB, 12);
    let map = std::fs::read_to_string(run.file("gpu-0-blocks.svg")).unwrap();
    assert_has(
        &map,
        &[">history<", ">view<", ">bind<", ">dropped but retained<"],
    );
}
