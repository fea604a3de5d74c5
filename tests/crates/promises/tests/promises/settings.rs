//! Each `MEMPROF_*` variable and threshold, and the files that a run leaves.

use test_support::{Report, assert_has, row};

use crate::client;

/// Each variable with its values. A bad name or value costs a line on stderr.
const VARIABLES: &[(&str, &[&str])] = &[
    ("MODE", &["exact", "sampled", "counters", "off"]),
    ("SAMPLE_BYTES", &["1", "512k", "1.5 MiB", "64 MB", "1GiB"]),
    ("MAX_MEMORY", &["1 MiB"]),
    ("UNWINDER", &["tuned", "portable", "check"]),
    ("OUT", &["elsewhere"]),
    ("REPORT", &["off", "false", "no", "0"]),
    ("SIGNAL_WAIT", &["10s", "500ms", "2m 30s", "1h", "3", "off"]),
    ("OWN_CRATES", &["client,app-core"]),
    ("THRESHOLDS", &["growth-bytes=1MiB,churn=off"]),
    ("CGROUP", &["."]),
    ("DUMP_EVERY", &["1h", "off"]),
    ("DUMP_SIGNAL", &["USR1", "USR2", "HUP", "QUIT", "off"]),
    (
        "DUMP_AT",
        &["1GiB,moderate,elevated", "high; critical", "off"],
    ),
    ("DUMP_ON_LIMIT", &["on", "true", "yes", "1", "off"]),
    ("DUMP_KEEP", &["2"]),
    ("LISTEN", &["off"]),
    ("TOKEN", &["sesame"]),
    ("LISTEN_NAMES", &["on", "off"]),
];

#[test]
fn each_variable_takes_each_of_its_values() {
    let complaints = |name: &str, value: &str| {
        let quiet = client("waits")
            .cgroup(1 << 30, 0)
            .env("MEMPROF_REPORT", "off");
        quiet
            .env(&format!("MEMPROF_{name}"), value)
            .run()
            .succeeded()
            .stderr
    };
    for (name, values) in VARIABLES.iter().copied() {
        for value in values {
            assert_eq!(complaints(name, value), "", "{name}={value}");
        }
    }
    assert_has(&complaints("UNKNOWN", "1"), &["MEMPROF_UNKNOWN"]);
    assert_has(&complaints("MODE", "unknown"), &["MEMPROF_MODE"]);
}

#[test]
fn each_threshold_takes_its_unit_and_each_kind_can_be_off() {
    let mut profile = client("waits").run().succeeded().report().profile;
    for (value, names) in [
        ("2%", "share"),
        ("critical", "pressure-level"),
        (
            "2 MiB",
            "growth-bytes churn-bytes regrowth-bytes small-blocks-size untouched-bytes padding-bytes \
             retention-bytes long-scratch-bytes unused-bytes gpu-retained-bytes gpu-staging-bytes \
             gpu-fragmentation-bytes gpu-mappable-bytes",
        ),
        (
            "250ms",
            "growth-time growth-age churn-lifetime retention-time long-scratch-time unused-time \
             gpu-retained-time",
        ),
        (
            "10_000",
            "growth-checkpoints churn-allocations churn-rate regrowth-reallocs small-blocks-count \
             gpu-recreated-count gpu-small-writes-count",
        ),
        (
            "off",
            "growth churn regrowth small-blocks untouched retention pressure long-scratch unused \
             gpu-retained gpu-staging gpu-fragmentation gpu-recreated gpu-small-writes gpu-mappable",
        ),
    ] {
        for name in names.split(' ') {
            profile.set_thresholds(&format!("{name}={value}")).unwrap();
        }
    }
}

#[test]
fn a_run_leaves_its_files_in_memprof_out() {
    let run = client("waits").env("MEMPROF_OUT", "").run().succeeded();
    for file in
        "profile.memprof report.html peak.svg live.svg allocated.svg sizes.svg lifetimes.svg"
            .split(' ')
    {
        assert!(
            run.path("memprof-out/latest").join(file).is_file(),
            "{file}"
        );
    }
    assert_eq!(run.open("memprof-out")["reason"], "exit");
}

#[test]
fn the_mode_and_the_interval_are_those_that_were_set() {
    let sampled = client("waits")
        .mode("sampled")
        .env("MEMPROF_SAMPLE_BYTES", "4k");
    let report = sampled.run().succeeded().report();
    assert!(report["mode"] == "sampled" && report["sample_bytes"] == 4096);
    assert_eq!(
        row(&report["scopes"], "name", "table")["allocated_bytes"],
        3 << 20
    );
}

#[test]
fn each_kind_of_dump_has_its_name_and_reason() {
    let settings = [
        ("MEMPROF_DUMP_EVERY", "100ms"),
        ("MEMPROF_DUMP_AT", "2MiB"),
        ("MEMPROF_DUMP_SIGNAL", "USR1"),
    ];
    let running = client("waits").envs(&settings).start().ready();
    running.signal(libc::SIGUSR1);
    for kind in ["dump", "threshold", "signal"] {
        let dump = format!("{kind}-000001.memprof");
        running.wait_for_file(&dump);
        assert_eq!(Report::open(running.file(&dump))["reason"], "dump");
    }
    let report = running
        .end_with(libc::SIGTERM)
        .died_of(libc::SIGTERM)
        .report();
    assert!(report["reason"] == "signal" && report["reason_detail"] == "SIGTERM");
}

#[test]
fn a_limit_that_is_passed_has_a_kind_and_a_message() {
    let report = client("deep").run().succeeded().report();
    assert!(row(&report["limits"], "kind", "stack-depth")["message"].is_string());
}
