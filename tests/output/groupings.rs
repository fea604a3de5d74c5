//! The views by holder and by purpose, and those that a profile cannot give.

use memprof::{By, Histogram, Metric, Profile, View};
use memprof_runtime::raw::*;
use serde_json::{Value, json};

use crate::made_up::{MadeUp, folded, json, lines};

/// Each scan has a table of 100 bytes that holds this many bytes of rows, and 7 that are lost.
fn scanned(rows: &[u64]) -> Profile {
    let mut it = MadeUp::new();
    it.held(&["app::table@1"], 100);
    it.held(&["app::row@2"], 10_000);
    let held = |root, parent, site, bytes| HeldBlocks {
        root,
        parent,
        site: Some(SiteId(site)),
        blocks: 1,
        bytes,
        ..HeldBlocks::default()
    };
    let roots = [RootKind::Others, RootKind::Unreachable].map(|kind| Root {
        kind,
        ..Root::default()
    });
    for (second, &bytes) in (1..).zip(rows) {
        it.recording.scans.push(Scan {
            time_ns: second * 1_000_000_000,
            roots: roots.into(),
            nodes: vec![
                held(0, None, 0, 100),
                held(0, Some(0), 1, bytes),
                held(1, None, 1, 7),
            ],
            ..Scan::default()
        });
    }
    it.profile()
}

#[test]
fn by_holder_the_peak_is_the_fullest_scan_and_live_is_the_last() {
    let (profile, view) = (scanned(&[1000, 9000, 2000]), View::new().by(By::Holder));
    let table = "host;[other roots];[unknown type], from app::table (src/main.rs:1)";
    for (metric, bytes) in [(Metric::Peak, 9000), (Metric::Live, 2000)] {
        assert_eq!(
            folded(&profile, view.clone().metric(metric)),
            lines([
                (table, 100),
                (
                    &format!("{table};[unknown type], from app::row (src/main.rs:2)"),
                    bytes
                ),
                (
                    "host;[unreachable];[unknown type], from app::row (src/main.rs:2)",
                    7
                ),
            ])
        );
    }
    let allocated = profile.flamegraph(&view.metric(Metric::Allocated));
    assert!(
        allocated
            .unwrap_err()
            .to_string()
            .contains("peak and live only")
    );

    let report = json(&profile);
    let rows = report["holders"]["peak"]["rows"].as_array().unwrap().iter();
    let rows = rows.map(|it| json!([it["parent"], it["function"], it["retained_bytes"]]));
    assert_eq!(
        Value::from_iter(rows),
        json!([
            [null, null, 9100],
            [0, "app::table", 9100],
            [1, "app::row", 9000],
            [null, null, 7],
            [3, "app::row", 7]
        ])
    );
    assert_eq!(report["scans"][2]["bytes"], 2107);
}

#[test]
fn a_diff_by_holder_compares_retained_bytes() {
    let (old, new) = (scanned(&[1000]), scanned(&[5000]));
    let diff = old.diff(&new, &View::new().by(By::Holder)).unwrap();
    let domains = diff.domains();
    let mut rows = domains[0].rows().iter();
    let root = rows.find(|row| row.name() == "[other roots]").unwrap();
    let live = root.get(Metric::Live).unwrap();
    assert_eq!((live.old, live.new), (1100, 5100));
    assert!(root.get(Metric::Allocated).is_none());
    assert!(diff.flamegraph().unwrap().contains("1.07 KiB to 4.98 KiB"));
}

#[test]
fn exports_by_holder_have_what_the_scans_found_and_no_more() {
    let (profile, view) = (scanned(&[9000, 2000]), View::new().by(By::Holder));
    let (mut dhat, mut trace) = (Vec::new(), Vec::new());
    profile.write_dhat(&view, &mut dhat).unwrap();
    let dhat: Value = serde_json::from_slice(&dhat).unwrap();
    let sum = |field: &str| -> u64 {
        let points = dhat["pps"].as_array().unwrap().iter();
        points.map(|it| it[field].as_u64().unwrap()).sum()
    };
    assert_eq!((sum("gb"), sum("eb")), (9107, 2107));
    assert!(
        dhat["mode"]
            .as_str()
            .unwrap()
            .contains("Total is a lower bound")
    );

    profile.write_perfetto(&view, &mut trace).unwrap();
    let trace: Value = serde_json::from_slice(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    let track = events.filter(|it| it["name"] == "host: [other roots]");
    assert_eq!(
        Vec::from_iter(track.map(|it| &it["args"]["bytes"])),
        [9100, 2100]
    );

    let Some(go) = test_support::require("go") else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    profile.write_pprof(&view, &file).unwrap();
    let mut command = std::process::Command::new(go);
    let raw = test_support::run(command.args(["tool", "pprof", "-raw"]).arg(file.path())).stdout;
    let raw = String::from_utf8(raw).unwrap();
    assert!(
        raw.contains("peak_space") && !raw.contains("alloc_space"),
        "{raw}"
    );
}

#[test]
fn a_grouping_that_the_profile_lacks_says_what_it_needs() {
    let profile = scanned(&[]);
    for (by, why) in [
        (By::Holder, "MEMPROF_HOLDERS=on"),
        (By::Type, "has no types"),
        (By::Label, "GPU resources"),
        (By::Purpose, "nothing has a purpose"),
    ] {
        let (view, sink) = (View::new().by(by), std::io::sink);
        for error in [
            profile.flamegraph(&view).err(),
            profile.histogram(Histogram::Sizes, &view).err(),
            profile.diff(&profile, &view).err(),
            profile.write_pprof(&view, sink()).err(),
            profile.write_dhat(&view, sink()).err(),
            profile.write_perfetto(&view, sink()).err(),
        ] {
            let error = error.expect(why).to_string();
            assert!(error.contains(why), "{error}");
        }
    }
    let report = json(&profile);
    assert!(report["holders"].is_null() && report["sites"][0]["type"].is_null());
}

#[test]
fn the_view_by_purpose_agrees_with_the_table() {
    let profile = crate::made_up::open(crate::stored::VERSION_1).unwrap();
    let stacks = folded(&profile, View::new().by(By::Purpose));
    let report = json(&profile);
    let rows = report["purposes"].as_array().unwrap();
    assert!(rows.len() > 1);
    for row in rows {
        let purpose = row["purpose"].as_str().unwrap_or("[no purpose]");
        let stack = format!("{};{purpose}", row["domain"].as_str().unwrap());
        assert_eq!(
            row["bytes_at_peak"],
            *stacks.get(&stack).unwrap_or(&0),
            "{stack}"
        );
    }
}
