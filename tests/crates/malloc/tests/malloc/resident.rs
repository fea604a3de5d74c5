//! The parts of the resident set.

use memprof::{Check, View};
use serde_json::Value;
use test_support::{assert_has, row};

use crate::{MODES, mixed};

const PARTS: [&str; 7] = [
    "heap",
    "malloc",
    "allocator_free",
    "stack",
    "own",
    "file",
    "other",
];

#[track_caller]
fn assert_mib(bytes: &Value, mib: f64, within: f64) {
    let found = bytes.as_f64().unwrap() / f64::from(1 << 20);
    assert!((found - mib).abs() <= within, "{found} MiB, not {mib}");
}

fn assert_adds_up(split: &Value) {
    let parts = PARTS.map(|part| split[format!("{part}_bytes")].as_u64().unwrap_or(0));
    assert_eq!(split["bytes"], parts.iter().sum::<u64>(), "{split}");
}

#[test]
fn each_part_has_its_known_size() {
    for mode in ["exact", "sampled"] {
        let report = mixed("parts")
            .mode(mode)
            .run()
            .succeeded()
            .open("held.memprof");
        let peak = &report["resident_peak"];
        println!("{peak}");
        assert_adds_up(peak);
        // With huge pages, touching one byte can make 2 MiB resident.
        assert_mib(&peak["heap_bytes"], 24.0, 4.5);
        assert_mib(&peak["malloc_bytes"], 16.0, 2.5);
        assert_mib(&peak["anonymous_bytes"], 8.0, 2.5);
        assert_mib(&peak["stack_bytes"], 6.0, 2.5);
        assert_mib(&peak["unexplained_bytes"], 0.0, 2.5);
        let mut files = peak["files"].as_array().unwrap().iter();
        let data = files
            .find(|it| it["path"].as_str().unwrap().ends_with("/data.bin"))
            .unwrap();
        assert_mib(&data["bytes"], 12.0, 1.5);
        let mappings = peak["mappings"].as_array().unwrap();
        let reserved = mappings
            .iter()
            .find(|it| it["mapped_bytes"] == 64 << 20)
            .unwrap();
        assert!(
            reserved["path"].is_null() && reserved["resident_bytes"] == peak["anonymous_bytes"]
        );
        assert_eq!(
            row(&peak["mappings"], "path", data["path"].as_str().unwrap())["mapped_bytes"],
            12 << 20
        );
        assert_has(
            &report.text(),
            &["Highest RSS", "Mappings at the highest RSS"],
        );
    }
}

#[test]
fn the_chunks_add_up_to_what_glibc_says() {
    let run = mixed("holes").run().succeeded();
    let report = run.open("held.memprof");
    let own = run.stdout.split_whitespace().flat_map(str::parse::<f64>);
    let figures = ["malloc_used_bytes", "malloc_free_bytes"];
    let compared = figures.iter().zip(own).map(|(figure, bytes)| {
        assert_mib(&report["system"][figure], bytes / f64::from(1 << 20), 1.0);
    });
    assert_eq!(compared.count(), 2);
    assert_adds_up(&report["resident"]);
}

#[test]
fn a_brief_high_is_kept_and_can_be_checked_and_compared() {
    let small = mixed("nothing").run().succeeded().report();
    for mode in MODES {
        let report = mixed("spike").mode(mode).run().succeeded().report();
        assert_adds_up(&report["resident_peak"]);
        assert_mib(&report["resident_peak"]["heap_bytes"], 64.0, 3.0);

        let holds = |mib: u64| {
            report
                .profile
                .check(&Check::new().max_rss(mib << 20))
                .unwrap()
                .passed()
        };
        assert!(holds(128) && !holds(64));
        let diff = small.profile.diff(&report.profile, &View::new()).unwrap();
        assert_has(&diff.to_string(), &["highest RSS", "pages of Rust's heap"]);
        let json: Value = serde_json::from_str(&diff.json().unwrap()).unwrap();
        assert_mib(
            &row(&json["resident_peak"], "part", "heap")["change"],
            64.0,
            3.0,
        );
    }
}
