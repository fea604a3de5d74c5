//! A real profile of each format version keeps opening, whole.
//!
//! `managed every-part` of `tests/crates/manage` made it. Never replace one: add another.

use memprof::View;
use serde_json::json;

use crate::made_up::{json, open};

pub const VERSION_1: &[u8] = include_bytes!("../profiles/version-1.memprof");

#[test]
fn version_1_has_what_its_program_did() {
    let profile = open(VERSION_1).unwrap();
    let report = json(&profile);
    for (path, expected) in [
        ("/mode", json!("exact")),
        ("/domains/1/name", json!("gpu:0")),
        ("/domains/1/live_bytes", json!(4096)),
        ("/domains/2/peak_bytes", json!(3 << 20)),
        ("/sites/0/function", json!("managed::weights")),
        ("/sites/0/file", json!("tests/crates/manage/src/main.rs")),
        ("/sites/0/bytes_at_peak", json!(8 << 20)),
        ("/scopes/0/calls", json!(1)),
        ("/scopes/0/call_peak_bytes", json!(8 << 20)),
        ("/threads/0/name", json!("main")),
        ("/blocks/0/bytes", json!(8 << 20)),
        ("/findings/0/kind", json!("growth")),
        ("/gpu/devices/0/resources/0/label", json!("frames")),
        ("/gpu/devices/0/resources/0/shape", json!("32x32 f32")),
        ("/purposes/0/purpose", json!("parameters")),
        ("/pools/0/hits", json!(1)),
        ("/declared/0/blocks/0/read/bytes", json!(7)),
    ] {
        assert_eq!(report.pointer(path), Some(&expected), "{path}");
    }
    assert!(
        profile
            .flamegraph(&View::new())
            .unwrap()
            .contains("managed::weights")
    );
    assert!(profile.report_html().unwrap().contains("epoch 4"));

    let mut saved = Vec::new();
    profile.write(&mut saved).unwrap();
    assert_eq!(json(&open(&saved).unwrap()), report);
}
