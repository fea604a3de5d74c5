//! The real clients: `go tool pprof`, Prometheus and promtool.

use super::*;

const MANUAL: &str = include_str!("../../../../../docs/fleets.md");
const TOKEN: (&str, &str) = ("MEMPROF_TOKEN", "sesame");

/// The manual's YAML block that begins with a comment that names `file`.
fn from_manual(file: &str) -> &'static str {
    let rest = MANUAL
        .split_once(&format!("```yaml\n# {file}\n"))
        .unwrap()
        .1;
    rest.split_once("```").unwrap().0
}

#[test]
fn go_reads_both_routes_with_names_or_without() {
    let Some(go) = test_support::require("go") else {
        return;
    };
    for names in ["on", "off"] {
        let mut served = serve(&[TOKEN, ("MEMPROF_LISTEN_NAMES", names)]);
        let [allocations, allocated, live, _] = served.totals();
        let top = |route: &str, option| {
            let url = format!("http://me:sesame@{}/debug/pprof/{route}", served.address());
            let mut command = Command::new(&go);
            command.env("PPROF_TMPDIR", served.program.path(""));
            words(command.args(["tool", "pprof", "-top", "-show=^served::", option, &url]))
        };
        let (heap, allocs) = (top("heap", "-unit=B"), top("allocs", "-unit=B"));
        assert_has(&heap, &["Type: inuse_space", &format!("of {live}B total")]);
        assert_has(
            &allocs,
            &["Type: alloc_space", &format!("of {allocated}B total")],
        );
        assert_has(
            &top("allocs", "-alloc_objects"),
            &[&format!("of {allocations} total")],
        );
        // Debian's Go 1.19 cannot find the names in the binary; see `docs/fleets.md`.
        if names == "on" {
            assert_has(&heap, &["cum% 3145728B", "served::hold_table"]);
            assert_has(&allocs, &["cum% 5000000B", "served::churn"]);
        }
    }
}

#[test]
fn promtool_finds_no_fault_in_any_mode() {
    let Some(promtool) = test_support::require("promtool") else {
        return;
    };
    for mode in ["exact", "sampled", "counters"] {
        let served = serve(&[("MEMPROF_MODE", mode)]);
        let (metrics, file) = (
            served.get("/metrics").text(200),
            served.program.path("metrics"),
        );
        fs::write(&file, &metrics).unwrap();
        let mut command = Command::new(&promtool);
        command
            .args(["check", "metrics"])
            .stdin(fs::File::open(file).unwrap());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        for name in metrics
            .lines()
            .filter_map(|it| it.strip_prefix("# TYPE ")?.split(' ').next())
        {
            assert_has(MANUAL, &[&format!("`{name}`")]);
        }
    }
}

#[test]
fn prometheus_scrapes_it_with_the_manuals_configuration() {
    let Some(prometheus) = test_support::require("prometheus") else {
        return;
    };
    let Some(promtool) = test_support::require("promtool") else {
        return;
    };
    let mut served = serve(&[TOKEN]);
    let [allocations, allocated, live, peak] = served.totals();
    let at = |name| served.program.path(name);
    let config = from_manual("prometheus.yml");
    assert_has(
        config,
        &["targets: [\"127.0.0.1:6060\"]", "scrape_interval: 15s"],
    );
    let config = config
        .replace("127.0.0.1:6060", &served.address())
        .replace("15s", "1s");
    fs::write(at("prometheus.yml"), config).unwrap();
    fs::write(at("memprof-rules.yml"), from_manual("memprof-rules.yml")).unwrap();
    fs::write(at("memprof-token"), "sesame\n").unwrap();

    let mut prometheus = Program::new(prometheus)
        .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
        .arg("--web.listen-address=127.0.0.1:0")
        .with(|it| it.current_dir(at("")))
        .start();
    let url = wait_for("Prometheus to be ready", || {
        let log = prometheus.stderr();
        assert!(prometheus.status().is_none(), "{log}");
        let line = log.lines().find(|it| it.contains("\"Listening on\""))?;
        let address = line.split_once("address=")?.1.split(' ').next()?;
        log.contains("ready to receive")
            .then(|| format!("http://{address}"))
    });
    let query = |text| words(Command::new(&promtool).args(["query", "instant", &url, text]));
    wait_for("a scrape", || {
        thread::sleep(Duration::from_millis(500));
        query("up").contains("=> 1 @").then_some(())
    });
    for (series, value) in [
        ("memprof_allocations_total{domain='host'}", allocations),
        ("memprof_allocated_bytes_total", allocated),
        ("memprof_live_bytes", live),
        ("memprof_peak_bytes", peak),
        ("memprof_scope_calls_total{scope='churn'}", 100),
        ("memprof_scope_call_peak_bytes{scope='churn'}", 50_000),
        (
            r#"memprof_scope_live_bytes{scope='load "名前" \\ <b>\\n'}"#,
            3 << 20,
        ),
    ] {
        // A later scrape may time out on a busy machine, which ends the series.
        let latest = format!("last_over_time({series}[1h])");
        let mut command = Command::new(&promtool);
        let found = words(command.args(["query", "instant", &url, &latest]));
        assert_has(&found, &[&format!("=> {value} @")]);
    }
}
