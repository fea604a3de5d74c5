//! Builds that differ from the usual one.

use std::path::Path;
use std::process::Command;

use memprof::Metric::{Allocated, Live};
use test_support::Report;

use crate::rig::{Checked, each_attempt, program, scratch};

#[test]
fn a_stripped_binary_has_its_figures_and_gets_its_names_later() {
    let Some(strip) = test_support::require("strip") else {
        return;
    };
    let built = scratch();
    let stripped = built.path().join("stripped");
    let output = test_support::run(Command::new(strip).arg(program()).arg("-o").arg(&stripped));
    assert!(output.status.success(), "{output:?}");
    each_attempt(|attempt| {
        let run = attempt.run(&stripped, &["plain"], 0);
        let nameless = run.profile();
        assert_eq!(nameless.sum(Live, &["endings::held"]), 0);
        assert_eq!(nameless.host("live_bytes") >> 16, 16);
        assert!(run.stderr.contains("symbolize"), "{}", run.stderr);
        let mut profile = nameless.report.profile;
        profile.symbolize(program()).unwrap();
        Checked::new(Report::new(profile), &[]).assert_plain();
    });
}

/// One build stands for both, to save time.
#[test]
#[ignore = "its build takes minutes; .ci/stress runs it"]
fn a_static_build_with_lto_has_whole_stacks() {
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("static-lto");
    let built = Command::new(env!("CARGO"))
        .args(["build", "--release", "--frozen", "--package=test-faults"])
        .args(["--target", &target, "--target-dir"])
        .arg(&folder)
        .env("CARGO_PROFILE_RELEASE_LTO", "fat")
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .output()
        .unwrap();
    let complaints = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success(), "{complaints}");
    let program = folder.join(target).join("release/fault");
    each_attempt(|attempt| {
        let profile = attempt.run(&program, &["panics"], 0).profile();
        profile.assert_bytes(Allocated, &["stacks::fail", "in_hook"], 2_000_000);
        profile.assert_bytes(Allocated, &["stacks::fail", "while_unwinding"], 1_000_000);
    });
    each_attempt(|attempt| {
        let run = attempt.run(&program, &["exit-under-load"], 5);
        run.profile().assert_plain();
    });
}
