//! Each command and flag, its exit status, and the fields of `diff --json`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use test_support::{Program, Report, Run, assert_has, memprof, row};

use crate::client;

/// Runs it beside the stored profiles. `exact` has a peak of 33,555,388 bytes, 12,583,840 live, and
/// 240,104 allocations of 95,231,444 bytes.
fn command(line: &str) -> Run {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../profiles/version-1");
    let argument = |word: &str| match word.strip_prefix('@') {
        Some(name) => stored.join(name).with_extension("memprof"),
        None => word.into(),
    };
    Program::new(memprof())
        .args(line.split_whitespace().map(argument))
        .run()
}

#[test]
fn each_command_prints_its_format_or_writes_it_to_a_file() {
    for (line, expected) in [
        ("report @exact", "decode_photo"),
        ("report @exact --json", "\"schema_version\": 1"),
        ("report @exact --html", "<!doctype html>"),
        ("flamegraph @exact", "<svg"),
        ("histogram @exact", "<svg"),
        ("histogram @exact --of sizes --metric allocated", "<svg"),
        ("histogram @exact --of lifetimes --metric live", "<svg"),
        ("export @exact --format folded", "decode_photo"),
        ("export @exact --format dhat", "\"dhatFileVersion\""),
        ("export @exact --format perfetto", "\"traceEvents\""),
        ("diff @exact @pools", "decode_photo"),
        ("diff @exact @sampled --json", "\"schema_version\": 1"),
        ("diff @exact @sampled --flamegraph", "<svg"),
        ("check @exact --max-peak 1GiB", "passed"),
    ] {
        let printed = command(line).succeeded().stdout;
        assert_has(&printed, &[expected]);
        let run = command(&format!("{line} --output file")).succeeded();
        assert!(run.stdout.is_empty() && fs::read_to_string(run.path("file")).unwrap() == printed);
    }
    for (line, file, start) in [
        ("report @exact", "page.html", &b"<!doctype html>"[..]),
        ("diff @exact @sampled", "change.svg", b"<"),
        ("export @exact --format pprof", "heap.pb.gz", b"\x1f\x8b"),
    ] {
        let run = command(&format!("{line} -o {file}")).succeeded();
        assert!(
            fs::read(run.path(file)).unwrap().starts_with(start),
            "{line}"
        );
    }
    for line in ["--help", "-h", "help report", "--version", "-V"] {
        assert_has(&command(line).succeeded().stdout, &["memprof"]);
    }
}

#[test]
fn each_command_that_has_a_view_takes_all_of_its_flags() {
    let view = "--metric allocations --domain host --by scope --only handle --only load --without load --inverted";
    for line in [
        "flamegraph @exact",
        "histogram @exact",
        "export @exact --format dhat",
        "export @exact --format pprof -o file",
        "diff @exact @exact",
    ] {
        command(&format!("{line} {view}")).succeeded();
    }
    command("export @exact --format perfetto --metric live --domain host --only load").succeeded();
    let folded = |view| {
        command(&format!("export @exact --format folded {view}"))
            .succeeded()
            .stdout
    };
    assert_eq!(
        folded(view),
        "host;photo_server::server::handle_request 240000\n"
    );
    assert_eq!(
        folded("--metric live --by thread --only main"),
        "host;main 12583840\n"
    );
    let peak = "--metric peak --by stack --only decode_photo";
    assert!(
        folded(peak).starts_with("host;photo_server::main")
            && folded(peak).ends_with(" 16777216\n")
    );
}

#[test]
fn check_exits_with_1_just_past_each_limit() {
    for (flags, figure) in [
        ("--max-peak", 33_555_388),
        ("--max-live", 12_583_840),
        ("--max-allocated", 95_231_444),
        ("--max-bytes", 95_231_444),
        ("--max-allocations", 240_104),
        ("--max-count", 240_104),
        (
            "--domain host --scope photo_server::server::load_index --max-peak",
            6 << 20,
        ),
    ] {
        command(&format!("check @exact {flags} {figure}")).exited(0);
        command(&format!("check @exact {flags} {}", figure - 1)).exited(1);
    }
    command("check @exact --baseline @exact").exited(0);
    command("check @exact --baseline @pools --metric live --tolerance 30%").exited(1);
    command("check @exact --baseline @pools --metric live --tolerance 40%").exited(0);
}

#[test]
fn misuse_and_what_is_missing_exit_with_2() {
    for line in [
        "",
        "report",
        "report absent",
        "report @exact --unknown",
        "report @exact --threshold unknown=1",
        "flamegraph @counters",
        "flamegraph @exact --domain gpu:0",
        "export @exact",
        "check @exact",
        "check @exact --scope absent --max-peak 1",
        "symbolize @exact --binary @exact -o file",
    ] {
        let run = command(line).exited(2);
        assert!(run.stdout.is_empty() && !run.stderr.is_empty(), "{line}");
    }
}

#[test]
fn thresholds_are_set_under_either_flag() {
    let has_churn = |flags| {
        let json = command(&format!("report @exact --json {flags}"))
            .succeeded()
            .stdout;
        json.contains("\"kind\": \"churn\"")
    };
    assert!(has_churn(""));
    assert!(!has_churn("--threshold share=1% --threshold churn=off"));
    assert!(!has_churn("--thresholds churn=off"));
}

#[test]
fn a_path_is_a_file_a_run_or_the_folder_of_runs() {
    let run = client("waits").run().succeeded();
    for path in [
        "out",
        "out/latest",
        "out/client-latest",
        "out/latest/profile.memprof",
    ] {
        assert_has(
            &run.memprof(&format!("report {path}")).succeeded().stdout,
            &["client::table"],
        );
    }
    fs::copy(env!("CARGO_BIN_EXE_client"), run.path("twin")).unwrap();
    run.memprof("symbolize out --binary twin -o named")
        .succeeded();
    row(
        &Report::open(run.path("named"))["sites"],
        "function",
        "client::table",
    );
}

/// Asserts that `found` has each field of `expected`. It may have more.
#[track_caller]
fn assert_fields(found: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (name, expected) in fields {
                assert_fields(found.get(name).expect(name), expected);
            }
        }
        // A statistic, which may be rounded in another way.
        Value::Number(near) if near.is_f64() => {
            let ratio = found.as_u64().unwrap() as f64 / near.as_f64().unwrap();
            assert!((0.99..1.01).contains(&ratio), "{found} is not near {near}");
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn the_json_of_a_diff_has_its_fields() {
    let diff = command("diff @exact @sampled --json").succeeded().stdout;
    let diff: Value = serde_json::from_str(&diff).unwrap();
    let side = |mode, pid, started_unix_ms: u64, taken_ns| {
        json!({
            "program": "photo-server", "pid": pid, "mode": mode,
            "started_unix_ms": started_unix_ms, "taken_ns": taken_ns,
        })
    };
    let change = |old: i64, new: i64, noise: Option<f64>| {
        json!({
            "old": old, "new": new, "change": new - old,
            "noise": noise, "within_noise": noise.is_some(),
        })
    };
    let whole = json!({
        "schema_version": 1, "by": "stack",
        "old": side("exact", 24561, 1_798_276_893_063, 816_423_854),
        "new": side("sampled", 24557, 1_798_276_893_062, 779_516_198),
    });
    assert_fields(&diff, &whole);
    assert!(diff["notes"].is_array());

    let host = row(&diff["domains"], "name", "host");
    let totals = json!({
        "peak": change(33_555_388, 33_555_388, Some(262_144.0)),
        "live": change(12_583_840, 12_583_840, None),
        "allocated": change(95_231_444, 95_231_444, None),
        "allocations": change(240_104, 240_104, None),
    });
    assert_fields(host, &totals);
    let site = json!({
        "file": "tests/crates/page/src/server.rs", "old_lines": [40], "new_lines": [40],
        "peak": { "old": 0, "new": 0, "change": 0 },
        "live": { "old": 0, "new": 0, "change": 0 },
        "allocated": change(57_480_000, 56_573_857, Some(1_925_520.0)),
        "allocations": change(240_000, 234_781, Some(9938.0)),
    });
    assert_fields(
        row(
            &host["rows"],
            "name",
            "photo_server::server::handle_request",
        ),
        &site,
    );
}
