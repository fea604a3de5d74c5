//! Each export, opened in the program that its users open it in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use memprof::{By, ErrorKind, Metric, View};
use memprof_runtime::raw::*;
use serde_json::Value;

use crate::made_up::MadeUp;

const ODD_NAME: &str = "app::<impl Odd<[u8; 4]>>::\"名前\"</script>";

/// Totals: 13 allocations of 9,000 bytes; 4,000 bytes in 5 blocks at the peak; 700 live in 2.
fn sample() -> MadeUp {
    let mut it = MadeUp::new();
    it.recording.threads.push("worker".into());
    it.recording.modules.push(Module {
        path: "/nowhere/app".into(),
        build_id: vec![0xab, 0x01, 0xcd],
        ..Module::default()
    });
    let decode = it.scope(ScopePathId::NONE, "decode");
    let load = ["app::main@3", "app::load@12"];
    // The first two differ only in frames that are trimmed, and the third is the start of both.
    let sites: [(&[&str], _, _, _); 4] = [
        (&load, 0, ScopePathId::NONE, [6, 5000, 3, 3000, 0, 0]),
        (
            &[load[0], load[1], "__rust_alloc"],
            1,
            decode,
            [4, 2000, 0, 0, 1, 500],
        ),
        (&load[..1], 0, ScopePathId::NONE, [1, 800, 1, 800, 0, 0]),
        (
            &[load[0], ODD_NAME],
            0,
            ScopePathId::NONE,
            [2, 1200, 1, 200, 1, 200],
        ),
    ];
    for (names, thread, path, [count, bytes, peak_blocks, peak, live_blocks, live]) in sites {
        let (stack, thread) = (it.stack(StackId::ROOT, names), ThreadNameId(thread));
        let place = Place {
            stack,
            thread,
            path,
            ..Place::default()
        };
        let site = it.block(place, bytes);
        (site.allocations, site.lifetimes) = (count, vec![(4096, count - live_blocks)]);
        (site.blocks_at_peak, site.bytes_at_peak) = (peak_blocks, peak);
        (site.live_blocks, site.live_bytes) = (live_blocks, live);
        it.recording.tallies.last_mut().unwrap().allocations = count;
    }
    let host = &mut it.recording.domains[0];
    (host.allocations, host.peak_bytes, host.live_bytes) = (13, 4000, 700);
    host.peak_ns = 1_000_000_000;
    let domain = it.domain("gpu:0");
    let stack = it.stack(StackId::ROOT, &["app::upload@40"]);
    it.block(
        Place {
            domain,
            stack,
            ..Place::default()
        },
        1 << 20,
    );
    it
}

fn stdout(command: &mut Command) -> String {
    let output = test_support::run(command);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What `go tool pprof` prints, with runs of spaces as one.
fn pprof(go: &Path, it: &MadeUp, view: View, options: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    it.profile().write_pprof(&view, &file).unwrap();
    let mut command = Command::new(go);
    command.args(["tool", "pprof"]).args(options.split(' '));
    let text = stdout(command.arg(file.path()));
    text.split(' ')
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_has(text: &str, expected: &[&str]) {
    for expected in expected {
        assert!(text.contains(expected), "no {expected:?} in:\n{text}");
    }
}

#[test]
fn go_reads_the_totals_stacks_and_labels_of_a_pprof_export() {
    let Some(go) = test_support::require("go") else {
        return;
    };
    let it = sample();
    for (figure, total) in [
        ("alloc_objects", "13"),
        ("alloc_space -unit=B", "9000B"),
        ("inuse_objects", "2"),
        ("inuse_space -unit=B", "700B"),
        ("peak_objects", "5"),
        ("peak_space -unit=B", "4000B"),
    ] {
        let top = pprof(
            &go,
            &it,
            View::new(),
            &format!("-top -sample_index={figure}"),
        );
        assert_has(&top, &[&format!("100% of {total} total")]);
    }
    assert_has(
        &pprof(&go, &it, View::new(), "-top -lines -unit=B"),
        &[
            "File: app\nBuild ID: ab01cd\n",
            "Type: peak_space",
            "3000B 75.00% 75.00% 3000B 75.00% app::load src/main.rs:12",
            "800B 20.00% 95.00% 4000B 100% app::main src/main.rs:3",
            ODD_NAME,
        ],
    );
    let allocated = View::new().metric(Metric::Allocated);
    for (view, options, expected) in [
        (allocated.clone(), " -tagfocus=thread=worker", "for 2000B,"),
        (allocated.clone(), " -tagfocus=scope=decode", "for 2000B,"),
        (allocated.clone().only("load"), "", "of 7000B total"),
        (allocated.by(By::Scope), "", "2000B 22.22% decode"),
        (View::new().domain("gpu:0"), "", "of 1048576B total"),
    ] {
        assert_has(
            &pprof(&go, &it, view, &format!("-top -unit=B{options}")),
            &[expected],
        );
    }
}

#[test]
fn figures_that_were_not_measured_are_not_exported() {
    let mut it = sample();
    it.recording.mode = Mode::Counters;
    it.recording
        .sites
        .retain(|site| site.place.domain != DomainId::HOST);
    let (profile, by_thread) = (it.profile(), View::new().by(By::Thread));
    for view in [View::new(), by_thread.clone().metric(Metric::Live)] {
        let errors = [
            profile.write_pprof(&view, Vec::new()),
            profile.write_dhat(&view, Vec::new()),
        ];
        for error in errors.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            assert_has(&error.to_string(), &["MEMPROF_MODE=exact"]);
        }
    }
    if let Some(go) = test_support::require("go") {
        let raw = pprof(&go, &it, by_thread.clone(), "-raw");
        assert_has(
            &raw,
            &["alloc_objects/count alloc_space/bytes[dflt]\n", "9 7000:"],
        );
    }
    if let Some(page) = dhat_page(&it, by_thread) {
        assert_has(&page, &["Total: 9,000 bytes (100%"]);
        assert!(
            !page.contains("At t-gmax:") && !page.contains("NaN"),
            "{page}"
        );
    }
}

/// The text that valgrind's viewer shows for a file chosen with its button.
fn dhat_page(it: &MadeUp, view: View) -> Option<String> {
    let chromium = test_support::require("chromium")?;
    let prefix = test_support::require("valgrind")?
        .ancestors()
        .nth(2)?
        .to_owned();
    let viewers = ["libexec", "lib"].map(|it| prefix.join(it).join("valgrind/dh_view.html"));
    let Some(viewer) = viewers.into_iter().find(|it| it.is_file()) else {
        test_support::skip("valgrind's dh_view.html is not installed");
        return None;
    };
    let mut json = Vec::new();
    it.profile().write_dhat(&view, &mut json).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| -> PathBuf { folder.path().join(name) };
    fs::copy(viewer.with_extension("js"), at("dh_view.js")).unwrap();
    let driver = include_str!("fixtures/load_dhat.js");
    fs::write(at("load.js"), format!("const BYTES = {json:?};\n{driver}")).unwrap();
    let page = fs::read_to_string(viewer).unwrap() + "<script src=load.js></script>";
    fs::write(at("page.html"), page).unwrap();

    let mut command = Command::new(chromium);
    command
        .args("--headless --disable-gpu --disable-quic --no-first-run --disable-sync".split(' '));
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    command.args(["--lang=en-US", "--virtual-time-budget=60000", "--dump-dom"]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path().metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", at("browser").display()));
    let dom = stdout(command.arg(at("page.html")));
    let text: String = (dom.split('<'))
        .filter_map(|it| Some(it.split_once('>')?.1))
        .collect();
    Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn valgrinds_viewer_shows_the_totals_of_a_dhat_export() {
    let Some(page) = dhat_page(&sample(), View::new()) else {
        return;
    };
    assert_has(
        &page,
        &[
            "Total: 9,000 bytes (100%, 4,500/s) in 13 blocks (100%",
            "At t-gmax: 4,000 bytes (100%) in 5 blocks (100%)",
            "At t-end: 700 bytes (100%) in 2 blocks (100%)",
            "t-gmax: 1,000,000 µs (50% of program duration)",
            "Total: 7,000 bytes",
            "#1: app::load (src/main.rs:12) │ #2: app::main (src/main.rs:3)",
            &ODD_NAME.replace('<', "&lt;").replace('>', "&gt;"),
        ],
    );
    assert!(!page.contains("NaN") && !page.contains("Error"), "{page}");
}

/// No distribution packages Perfetto's trace processor, so this holds the file to the rules of the
/// trace event format.
#[test]
fn a_perfetto_export_has_counters_that_reach_the_totals() {
    let mut it = sample();
    let series = |gauge, values: [_; 3]| Series {
        domain: DomainId::HOST,
        gauge,
        values: values.into(),
    };
    it.recording.timeline = Timeline {
        times_ns: vec![1500, 1_000_000_000, 2_000_000_000],
        series: vec![
            series(Gauge::Live, [Some(10), Some(3900), Some(700)]),
            series(Gauge::High, [Some(10), Some(4000), Some(3900)]),
            series(Gauge::Resident, [None, Some(8192), None]),
        ],
    };
    let point = |time_ns, checkpoint: Option<&str>, live_bytes| HistoryPoint {
        time_ns,
        checkpoint: checkpoint.map(Into::into),
        live_bytes,
        ..HistoryPoint::default()
    };
    it.recording.history = vec![
        point(
            5000,
            Some("warm \"up\""),
            vec![(SiteId(0), 3000), (SiteId(1), 500)],
        ),
        point(9000, None, vec![(SiteId(3), 200)]),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    it.profile().write_perfetto(&View::new(), &file).unwrap();
    let trace: Value = serde_json::from_reader(File::open(file.path()).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(events.is_sorted_by_key(|event| event["ts"].as_f64().unwrap()));
    for event in events {
        assert!(event["name"].is_string() && event["pid"] == 7, "{event}");
        match event["ph"].as_str().unwrap() {
            "C" => assert!(
                event["args"]
                    .as_object()
                    .unwrap()
                    .values()
                    .all(Value::is_u64)
            ),
            "i" => assert_eq!(event["s"], "p"),
            phase => assert_eq!((phase, event["args"]["name"].as_str()), ("M", Some("app"))),
        }
    }
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let track = |name| -> Vec<_> {
        let point = |it: &Value| {
            (
                it["ts"].as_f64().unwrap(),
                it["args"]["bytes"].as_u64().unwrap(),
            )
        };
        named(name).map(point).collect()
    };
    assert_eq!(track("host live"), [(1.5, 10), (1e6, 3900), (2e6, 700)]);
    assert_eq!(track("host highest live")[1], (1e6, 4000));
    assert_eq!(track("host peak"), [(1e6, 4000)]);
    assert_eq!(track("host resident"), [(1e6, 8192)]);
    assert_eq!(
        track("host: app::load (src/main.rs:12)"),
        [(5.0, 3500), (9.0, 0)]
    );
    assert_eq!(named("warm \"up\"").count(), 1);
    assert_eq!(
        named("host totals").next().unwrap()["args"]["allocated_bytes"],
        9000
    );
    assert_eq!(
        named("gpu:0 totals").next().unwrap()["args"]["peak_bytes"],
        1 << 20
    );
}

#[test]
fn each_line_has_an_address_of_its_own_in_every_pprof_export() {
    let Some(go) = test_support::require("go") else {
        return;
    };
    let addresses = |names: &[&str]| {
        let mut it = MadeUp::new();
        names.iter().for_each(|name| _ = it.held(&[name], 1));
        let raw = pprof(&go, &it, View::new(), "-raw");
        let locations = raw.lines().filter(|line| line.contains(" M=1 "));
        let without_id = locations.map(|line| line.split_once(": ").unwrap().1.to_owned());
        std::collections::BTreeSet::from_iter(without_id)
    };
    let earlier = addresses(&["app::a@1", "app::a@2"]);
    let later = addresses(&["app::b@1", "app::a@2", "app::a@1"]);
    assert!(earlier.len() == 2 && earlier.is_subset(&later), "{later:?}");
    let mut distinct = Vec::from_iter(later.iter().map(|it| it.split(' ').next()));
    distinct.dedup();
    assert_eq!(distinct.len(), 3, "{later:?}");
}
